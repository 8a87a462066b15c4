import numpy as np
import pytest

from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_prep.support.errors import BdxError
from bdx_prep.transforms import get_transform
from bdx_prep.transforms.orders import AXES, SHAPE
from bdx_prep.transforms.orders import orders as order_image


def window(fault, *, rpm=1750, rate=12_000):
    return simulate_signal(fault, rpm=rpm, rate=rate, seconds=2)[:16_384]


def lines(*, rpm=1750, rate=12_000):
    return np.array([1, *ORDERS.values()]) * rpm / 60 / rate


@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
@pytest.mark.parametrize(("rpm", "rate"), [(1750, 12_000), (1100, 12_000), (3000, 25_600)])
def test_a_fault_lights_its_own_rows_at_any_speed_and_rate(fault, rpm, rate):
    image = order_image(window(fault, rpm=rpm, rate=rate)[None], lines=lines(rpm=rpm, rate=rate)[None])
    assert (image.shape, image.dtype) == ((1, *SHAPE), np.uint8)
    combs = image.reshape(AXES).mean(axis=2).max(axis=(1, 2))
    assert list(ORDERS)[combs.argmax()] == fault
    assert combs.max() > 1.5 * np.sort(combs)[-2]


def test_an_image_depends_on_neither_the_level_nor_the_batch():
    windows = np.stack([window("inner"), window("inner") * 1024, window("outer", rpm=1200), np.zeros(16_384)])
    rows = np.stack([lines(), lines(), lines(rpm=1200), lines()])
    images = order_image(windows, lines=rows)
    assert np.array_equal(images[0], images[1])
    assert np.array_equal(images[2], order_image(windows[2:3], lines=rows[2:3])[0])
    assert not np.array_equal(images[0], images[2])
    assert not images[3].any()


def test_lines_beyond_the_bands_are_dark():
    image = order_image(window("inner")[None], lines=np.array([[0.01, 0.4, 0.3, 0.2, 0.004]])).reshape(AXES)
    assert not image[:3].any()
    assert image[3].any()


@pytest.mark.parametrize(
    ("length", "rows", "words"),
    [(100, [lines()], "1024"), (4096, [lines()[:4]], "five"), (4096, [lines() * np.nan], "rpm")],
)
def test_bad_input_is_refused(length, rows, words):
    with pytest.raises(BdxError, match=words):
        order_image(np.zeros((1, length)), lines=np.array(rows))


def test_the_image_is_made_at_the_speed_found_except_in_the_first_version():
    samples = simulate_signal("outer", rpm=1750, seconds=3)
    stated = {"rate": 12_000, "rpm": 1800, "orders": ORDERS}
    transform = get_transform("orders")
    assert transform.speed(samples, **stated) == pytest.approx(1750, rel=0.002)
    assert transform.at_version(1).speed(samples, **stated) == 1800
    for no_shaft_line in (np.random.default_rng(0).standard_normal(36_000), np.zeros(36_000), samples[:2000]):
        assert transform.speed(no_shaft_line, **stated) == 1800
