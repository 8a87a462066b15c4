from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from bdx_prep import build, transforms
from bdx_prep.cli import main
from bdx_prep.plots.images import draw_image
from bdx_prep.preview import MOST_ROWS, draw_sheet
from bdx_prep.simulate import simulate_rig
from bdx_prep.support.errors import BdxError
from bdx_prep.support.figures import caption, figure_style, save_figure


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("preview")
    config = simulate_rig(folder, seconds=0.3, formats=["mat"])
    return build("demo", config=str(config), out=str(folder / "demo-cwt.zarr"), workers=1)


def described(cells, transform="cwt"):
    """What a sheet asks of a store, with one window for each (label, condition, rate)."""
    return SimpleNamespace(
        dataset="rig",
        transform=transforms.get_transform(transform),
        rate=12000,
        window=1200,
        classes=[label for label in dict.fromkeys(cell[0] for cell in cells) if label],
        conditions=list(dict.fromkeys(cell[1] for cell in cells)),
        channels=1,
        image_shape=(4, 4),
        recordings=[
            SimpleNamespace(label=label, condition=name, rate=rate, windows=1, channels=["x"])
            for label, name, rate in cells
        ],
        images=lambda indices: np.zeros((len(indices), 4, 4), np.uint8),
    )


def texts(figure, path):
    with figure_style():
        save_figure(figure, path)
    return {node.text for node in ElementTree.parse(path).findall(".//{*}text")}


@pytest.mark.parametrize("name", ["cwt", "stft"])
def test_a_burst_is_drawn_at_its_time_and_frequency(name):
    time = np.arange(1024) / 20_000
    burst = np.sin(2 * np.pi * 2500 * time) * np.exp(-(((time - 0.015) / 0.003) ** 2))
    transform = transforms.get_transform(name, scale="linear")
    image = transform.apply(burst[None], None)[0]
    drawn = draw_image(Figure().subplots(), image, transform=transform, rate=20_000, window=1024)
    left, right, bottom, top = drawn.get_extent()
    y, x = (np.argwhere(image > 0.9 * image.max()).mean(axis=0) + 0.5) / 256
    assert left + x * (right - left) == pytest.approx(15, abs=0.3)
    assert top + y * (bottom - top) == pytest.approx(2.5, abs=0.03)


def test_each_panel_shows_a_window_of_its_class_and_condition(store):
    panels = draw_sheet(store, classes=["ball", "inner"]).axes[:4]
    cells = [(label, condition) for condition in range(2) for label in ("ball", "inner")]
    for axes, (label, condition) in zip(panels, cells, strict=True):
        own = np.flatnonzero((store.label == store.classes.index(label)) & (store.condition == condition))
        assert np.array_equal(axes.images[0].get_array(), store.images([own[len(own) // 2]])[0])


def test_the_command_writes_a_png_named_after_the_store(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["preview", store.path, "--cond", "1800", "--classes", "inner, ball"])
    assert result.stdout == "demo-cwt-preview.png\n"
    assert (tmp_path / "demo-cwt-preview.png").read_bytes().startswith(b"\x89PNG")


def test_mistakes_name_the_remedy(store, tmp_path):
    with pytest.raises(BdxError, match="Choose from: 1200, 1800"):
        draw_sheet(store, conditions=["900"])
    with pytest.raises(BdxError, match=r"\.png, \.pdf or \.svg"):
        save_figure(Figure(), tmp_path / "recording.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("transform", ["gadf", "orders"])
def test_names_stay_text_and_gaps_are_shown(transform, tmp_path):
    sheet = draw_sheet(described([("$x^$", "<script>", 12000), (None, "軸受\x01", 12000)], transform))
    assert {"$x^$", "condition <script>", "(unlabelled)", "no recording"} <= texts(sheet, tmp_path / "sheet.svg")


def test_recordings_at_their_own_rates_keep_their_own_axes():
    slow, fast, _ = draw_sheet(described([("a", "0", 12000), ("b", "0", 48000)])).axes
    assert (slow.get_xlim(), fast.get_xlim()) == ((0, 100), (0, 25))
    assert fast.yaxis.get_visible()


def test_a_sheet_says_what_it_leaves_out(caplog):
    sheet = draw_sheet(described([("a", str(n), 12000) for n in range(500)]))
    assert len(sheet.axes) == MOST_ROWS + 1
    assert "--cond" in caplog.text


def test_long_names_keep_their_ends():
    assert caption("outer race, drive end, 0.007 in", 20) == "outer race… 0.007 in"
