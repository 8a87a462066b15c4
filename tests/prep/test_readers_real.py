"""Files as other people saved them, each against an independent read."""

import numpy as np
import pytest
from scipy.io import loadmat

from bdx_prep.readers import describe, read
from bdx_prep.support.errors import BdxError


def lvm(path, column):
    rows = path.read_text().partition("X_Value")[2].splitlines()[1:]
    return [float(row.split("\t")[column].replace(",", ".")) for row in rows if row.strip()]


def tdms(path):
    return pytest.importorskip("nptdms").TdmsFile.read(path)["acceleration"]["TW_ACC_LAT27_031deg_Y"][:]


def uff(path):
    return np.frombuffer(path.read_bytes().split(b"\r\n", 13)[13], "<f4", 79292)


def mfpt(path):
    return loadmat(path, simplify_cells=True)["bearing"]["gs"]


FILES = {
    "formats/cwru/174.mat": ("*_DE_time", None, lambda p: loadmat(p)["X173_DE_time"][:, 0]),
    "formats/cwru/278.mat": ("*_DE_time", None, lambda p: loadmat(p)["X278_DE_time"][:, 0]),
    "formats/cwru/3001.mat": (None, None, lambda p: loadmat(p)["X056_DE_time"][:, 0]),
    "formats/cwru-csv/inner007_0_105.csv": (None, None, np.loadtxt),
    "formats/femto/acc_00001.csv": (4, 25600, lambda p: np.loadtxt(p, delimiter=";")[:, 4]),
    "formats/femto/temp_00001.csv": (None, 10, lambda p: np.loadtxt(p, delimiter=";")[:, 4]),
    "formats/ims/2004.02.12.10.32.39": (2, None, lambda p: np.loadtxt(p)[:, 2]),
    "formats/lvm/long_single_header_multi_ch.lvm": ("m_1", 1024, lambda p: lvm(p, 2)),
    "formats/lvm/short.lvm": ("response", 25600, lambda p: lvm(p, 2)),
    "formats/mfpt/InnerRaceFault_vload_1.mat": (None, 48828, mfpt),
    "formats/mfpt/OuterRaceFault_vload_1.mat": ("gs", 48828, mfpt),
    "formats/tdms/good_tdms_1.tdms": ("TW_ACC_LAT27_031deg_Y", 30, tdms),
    "formats/uff/Sample_UFF58b_bin.uff": (None, 65536, uff),
    "uestc/B_800/B_800_1.mat": (None, 20000, lambda p: loadmat(p)["Data"][:, 0]),
    "hit/IR2_600.mat": (None, None, lambda p: loadmat(p)["inside2d_600_1"][:, 0]),
}


@pytest.mark.parametrize("name", FILES)
def test_samples_and_rate(real_data, name):
    channel, rate, independent = FILES[name]
    signal, found = read(real_data / name, channel=channel), describe(real_data / name, channel=channel)
    np.testing.assert_array_equal(signal.samples, independent(real_data / name))
    assert signal.rate == found.rate == rate


def test_adi_files_with_their_longer_first_row(real_data):
    paths = sorted((real_data / "adi").glob("*.csv"))[::16]
    assert paths
    for path in paths:
        signal = read(path, channel=3)
        np.testing.assert_array_equal(signal.samples, np.loadtxt(path, delimiter=";", usecols=3))
        assert signal.rate == 20000


def test_the_csv_conversion_equals_its_original(real_data):
    original = read(real_data / "cwru/105.mat", channel="*_DE_time")
    np.testing.assert_array_equal(read(real_data / "formats/cwru-csv/inner007_0_105.csv").samples, original.samples)
    assert original.rpm == 1797


def test_the_truncated_download(real_data):
    with pytest.raises(BdxError, match=r"100.mat: the file is truncated"):
        read(real_data / "formats/truncated/100.mat")
