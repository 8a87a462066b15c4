import numpy as np
import pytest
from click.testing import CliRunner

from bdx_prep.catalog.inventory import locate
from bdx_prep.catalog.loading import load_entry
from bdx_prep.readers import read
from bdx_prep.simulate import CONDITIONS, ORDERS, main, simulate_rig, simulate_signal
from bdx_prep.support.errors import BdxError


@pytest.mark.parametrize("rpm", CONDITIONS)
@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
def test_impacts_come_at_the_fault_order(fault, rpm):
    power = simulate_signal(fault, rpm=rpm, seconds=2, noise=CONDITIONS[rpm][1]) ** 2
    orders = np.fft.rfftfreq(len(power), 1 / 12000) / (rpm / 60)
    lines = np.abs(np.fft.rfft(power)) * ((orders > 2.5) & (orders < 6.5))
    assert orders[lines.argmax()] == pytest.approx(ORDERS[fault], rel=0.01)


def test_a_normal_bearing_has_no_impacts():
    def kurtosis(fault):
        signal = simulate_signal(fault, rpm=1200, seconds=1)
        return np.mean(signal**4) / np.mean(signal**2) ** 2

    assert kurtosis("normal") < 3.2 < 5 < kurtosis("outer")


def test_the_seed_decides_the_signal():
    one, again, other = (simulate_signal("inner", rpm=900, seconds=0.1, rate=25600, seed=seed) for seed in (1, 1, 2))
    assert len(one) == 2560
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)


def test_the_rig_is_read_by_the_ordinary_path(tmp_path):
    config = simulate_rig(tmp_path, seconds=0.2, seed=3)
    entry = load_entry("demo", config=config)
    found = locate(entry)
    assert "Simulated" in entry.title
    assert (found.classes, found.conditions) == (("normal", "inner", "outer", "ball"), ("1200", "1800"))
    assert sorted(data_file.file[-3:] for data_file in found.files) == ["csv"] * 4 + ["mat"] * 4
    for data_file in found.files:
        level, noise = CONDITIONS[data_file.rpm]
        signal = read(data_file.url)
        made = level * simulate_signal(data_file.fault, rpm=data_file.rpm, seconds=0.2, seed=3, noise=noise)
        np.testing.assert_allclose(signal.samples, made, atol=1e-5)
        assert signal.rate == pytest.approx(12000)
        assert data_file.orders == ORDERS


def test_the_rig_replaces_only_its_own_files(tmp_path):
    assert CliRunner().invoke(main, [str(tmp_path), "--seconds", "0.1"]).stdout == f"{tmp_path / 'datasets.yaml'}\n"
    config = simulate_rig(tmp_path, seconds=0.1, formats=["csv"])
    assert {path.suffix for path in (tmp_path / "simulated").iterdir()} == {".csv"}
    for text in (config.read_text() + "  window: 2048\n", config.read_text() + "pump:\n  files: a.csv\n", "# mine\n"):
        config.write_text(text)
        with pytest.raises(BdxError, match="another folder"):
            simulate_rig(tmp_path, seconds=0.1)
        assert config.read_text() == text
