"""Choosing the channel and settling the rate."""

import numpy as np
import pytest

from bdx_prep.readers import describe, read
from bdx_prep.support.errors import BdxError

X = np.random.default_rng(0).normal(size=3000).round(4)
N = np.arange(len(X))


@pytest.fixture
def table(tmp_path):
    def table(header, clock, template="{},{x}"):
        path = tmp_path / "pump.csv"
        path.write_text(header + "".join(template.format(t, x=x) + "\n" for t, x in zip(clock, X, strict=True)))
        return path

    return table


@pytest.mark.parametrize("rate", [1024, 12000, 25600, 51200, 65536])
@pytest.mark.parametrize("form", ["{:.3f}", "{:.6f}", "{:.4g}"])
def test_a_rounded_clock_gives_the_rate(table, rate, form):
    found = read(table("time,accel\n", N / rate, form + ",{x}")).rate
    assert found == pytest.approx(rate, rel=2e-3 if form != "{:.6f}" else 0)


@pytest.mark.parametrize("rate", [48828.125, 12048.19, 25599])
def test_a_precise_clock_is_not_snapped(table, rate):
    assert read(table("time,accel\n", N / rate)).rate == rate


def test_a_clock_that_grows_coarser_is_not_a_gap(table):
    assert read(table("time,accel\n", 9.8 + N / 12000, "{:.5g},{x}")).rate == 12000


def test_single_precision_time(tmp_path):
    n = 400_000
    np.savez(tmp_path / "a.npz", t=(np.arange(n) / 25600).astype("f4"), x=np.resize(X, n).astype("f4"))
    signal = read(tmp_path / "a.npz")
    assert (signal.rate, signal.samples.dtype) == (25600, np.float32)


@pytest.mark.parametrize(
    ("header", "clock"),
    [
        ("Time (ms),accel\n", N / 20),
        ("time_ms,accel\n", N / 20),
        ("t [us],accel\n", N * 50),
        ("Time,accel\nms,g\n", N / 20),
        ("Time,accel\n[µs],[g]\n", N * 50),
        ("millis,accel\n", N // 20),
        ("timestamp,accel\n", 1.7e9 + N / 20000),
        ("timestamp,accel\n", 1_700_000_000_000_000_000 + N * 50_000),
        ("", 1_700_000_000_000_000 + N * 50),
    ],
)
def test_time_units(table, header, clock):
    assert read(table(header, clock)).rate == 20000


@pytest.mark.parametrize("start", ["2024-03-05T10:00:00", "2024-12-31T23:59:59.9"])
@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("timestamp,accel\n", "{:%Y-%m-%dT%H:%M:%S.%f}+01:00,{x}"),
        ("", "{:%d/%m/%Y %I:%M:%S.%f %p},{x}"),
        ("Date;Time;accel\n", "{0:%d.%m.%Y};{0:%H:%M:%S,%f};{x}"),
        ("time accel\n", "{:%Y-%m-%d %H:%M:%S.%f} {x}"),
        ("", "{0.hour},{0.minute},{0.second},{0.microsecond:.5g},{x}"),
    ],
)
def test_timestamps_and_clock_columns(table, start, header, template):
    clock = (np.datetime64(start, "us") + (N * 1e6 / 12800).astype("m8[us]")).tolist()
    signal = read(table(header, clock, template))
    np.testing.assert_array_equal(signal.samples, X)
    assert signal.rate == 12800


def test_no_rate_is_assumed(table):
    path = table("index,accel\n", N)
    with pytest.raises(BdxError, match=r"pump.csv: the file does not state its sampling rate.*`rate:`.*--rate"):
        read(path).known_rate()
    assert read(path, rate=500).known_rate() == 500


@pytest.mark.parametrize(
    ("clock", "words"),
    [
        (N / 12, "has no unit: it gives 12 Hz in seconds and 12000 Hz in milliseconds"),
        ((N + 40 * (N >= 2000)) / 12000, "runs at 12000 Hz but jumps at sample 2,000"),
        ((N - 40 * (N >= 1024)) / 12000, "jumps at sample 1,024"),
    ],
)
def test_a_doubtful_clock_needs_confirming(table, clock, words):
    path = table("time,accel\n", clock)
    with pytest.raises(BdxError, match=words):
        read(path).known_rate()
    assert read(path, rate=12000).rate == 12000


def test_a_stated_rate_wins_with_a_notice_beyond_one_percent(table, caplog):
    assert read(table("time,accel\n", N / 12050), rate=12000).rate == 12000
    assert read(table("fs = 12000\ntime,accel\n", N / 12050)).rate == 12000
    assert not caplog.text
    assert read(table("time,accel\n", N / 12200), rate=12000).rate == 12000
    assert "12000 Hz, is used in place of the file's own: 12200 Hz from the time column 'time'" in caplog.text


def test_a_rounded_interval_yields_to_the_clock(table):
    assert read(table("Delta_X,0.000020\ntime,accel\n", N / 51200)).rate == 51200


def test_rates_that_contradict_are_listed(table):
    path = table("Sample rate: 48000\ntime,accel\n", N / 12000)
    with pytest.raises(BdxError, match="48000 Hz from 'Sample rate' and 12000 Hz from the time column"):
        read(path)
    assert describe(path).rate is None
    assert read(path, rate=12000).rate == 12000


@pytest.mark.parametrize("rate", [0, -1, float("nan"), "fast"])
def test_a_bad_rate_is_refused(table, rate):
    with pytest.raises(BdxError, match="positive number of Hz"):
        read(table("", N), rate=rate)


def test_channels_by_name_glob_or_position(table):
    path = table("time,Accel_X (g),1\n", N / 1000, "{},{x},{x}1")
    for channel in ("accel_x", "ACCEL_X (G)", "*_x", 1):
        np.testing.assert_array_equal(read(path, channel=channel).samples, X)
    assert read(path, channel="1").channel == read(path, channel="2").channel == "1"
    with pytest.raises(BdxError, match=r"2 candidate channels: 'Accel_X \(g\)' \(column 1\), .*column 2.*--channel"):
        read(path)
    for channel in ("z", 3, -1):
        with pytest.raises(BdxError, match=r"has no channel.*Accel_X"):
            read(path, channel=channel)


@pytest.mark.parametrize(("header", "channel"), [("time,a\n", "time"), ("time,a\n", 0), ("", 0), ("", "0")])
@pytest.mark.parametrize("clock", [N, N / 1000])
def test_a_time_or_index_column_is_never_vibration(table, header, channel, clock):
    with pytest.raises(BdxError, match=r"not vibration.*column 1"):
        read(table(header, clock), channel=channel)


def test_a_channel_that_begins_with_silence_is_still_a_candidate(table):
    with pytest.raises(BdxError, match="2 candidate channels"):
        read(table("a,b\n", X * (N > 2000)))
