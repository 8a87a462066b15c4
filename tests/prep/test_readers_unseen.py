"""Nothing in a text file is dropped or swapped unseen, and a user can always get through."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from bdx_prep import BdxError, TextLayout, read
from bdx_prep.cli.inspect import inspect
from bdx_prep.readers import describe, text

X, Y = np.random.default_rng(3).normal(size=(2, 300)).round(4)
N = np.arange(len(X))


def lines(template):
    return [template.format(i=i, t=i / 8000, x=x, y=y) for i, (x, y) in enumerate(zip(X, Y, strict=True))]


@pytest.fixture
def save(tmp_path):
    def save(*parts, name="pump.csv"):
        content = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
        (tmp_path / name).write_text("\n".join(content) + "\n", encoding="utf-8")
        return tmp_path / name

    return save


def beside(left, right):
    return [a + b for a, b in zip(left, right, strict=True)]


TXY = lines("{t:.6f},{x:.4f},{y:.4f}")
XY = lines("{x:.4f},{y:.4f}")
ONE = lines("{x:.4f}")
STAMPS = [f"09:30:{i // 40 * 0.04:06.3f}" for i in N]
# The parts of a file, the channel that holds X, and the rate.
SHAPES = {
    "offsets in the first row": ([TXY[0] + ",0.9,0.8,0.7", TXY[1:]], 1, 8000),
    "offsets, padded": ([lines("{t:g};{x} ;{y} ")[0] + ";0.9 ;0.8", lines("{t:g};{x} ;{y} ")[1:]], 1, 8000),
    "a rate in the first row only": (["x,y,fs", XY[0] + ",5000", XY[1:]], "x", 5000),
    "a first line that lacks a cell": (["31,0.5", lines("{x},{y},{y}")], 0, None),
    "a first line cut inside its first number": (["317,0.5123", XY], 0, None),
    "a cut line below a terminal's banner": (["=~=~= log 2024.03.05 =~=~=", "0.5123", XY], 0, None),
    "a cut line of named values": (["12 Y:0.5", lines("X:{x} Y:{y} Z:{y}")], "X", None),
    "a tag before the names": (["#Fields:,x,y", XY], "x", None),
    "a tag and spaces": (["Columns: time x y", lines("{t:.6f} {x} {y}")], "x", 8000),
    "an unknown tag before the time": (["HDR,time,x,y", TXY], "x", 8000),
    "a name too many at the end": (["time,x,y,marker", TXY], "x", 8000),
    "names above other lines": (["Legend,x,y", "Coupling,AC,AC", "Gain,1.0,1.0", "Data", XY], "x", None),
    "names directly above settings": (["Channel names,x,y", "Gain,10.5,10.5", TXY], "x", 8000),
    "names above a comment": (["time,x,y", "# gain checked", TXY], "x", 8000),
    "names over values": (["fs,rpm", "5000,1480", "x,y", XY], "x", 5000),
    "an interval beside the units": (["X,CH1,Start,Increment", "Sequence,Volt,0,2e-4", lines("{i},{x}")], "CH1", 5000),
    "settings to the left": (
        [beside(["Points,300,,", "Sample Interval,2e-4,,", ",,,", "Source,CH1,,"] + [",,,"] * 296, ONE)],
        None,
        5000,
    ),
    "settings to the right": (["x,,,", beside(ONE, [",,Sensor,A7", ",,Sample rate,5000"] + [",,,"] * 298)], None, 5000),
    "name:value": ([lines("X:{x},Y:{y}")], "x", None),
    "name=value and units": ([lines("t={t:.6f}s\tax={x}g\tay={y}g")], "ax", 8000),
    "name: value": ([lines("AccX: {x}, AccY: {y}")], "AccX", None),
    "name = value, with spaces": ([lines("X = {x} Y = {y} m/s^2")], "X", None),
    "names and bars": ([lines("aX = {x} | aY = {y}")], "aX", None),
    "tuples": ([lines("({x}, {y})")], 0, None),
    "units in the time cells": (["time;x", [f"{i / 8:.3f} ms;{x} g" for i, x in enumerate(X)]], None, 8000),
    "one column with its unit": ([lines("{x} g")], None, None),
    "a terminal's arrow": ([beside(STAMPS, lines(" -> {x},{y}"))], 1, None),
    "a terminal's arrow, one value": ([beside(STAMPS, lines(" -> {x}"))], None, None),
    "a terminal's arrow and names": (["09:29:59.000 -> x\ty", beside(STAMPS, lines(" -> {x}\t{y}"))], "x", None),
    "a terminal's arrow and name:value": ([beside(STAMPS, lines(" -> X:{x},Y:{y}"))], "x", None),
    "a terminal's brackets": ([[f"[2024-03-05 {s}] {row}" for s, row in zip(STAMPS, XY, strict=True)]], 1, None),
    "a summary below": (["x,y", XY, "Mean,0.0123", "Max,2.5000"], "x", None),
    "rulers": (["#####", "# Pump 3", "#####", ONE, "#EOF"], None, None),
    "the full scale": (["FS = 2000", "x", ONE], None, None),
    "the full scale beside a clock": (["FS: 2000", "time,x,y", TXY], "x", 8000),
    "the highest rate": (["Max. sample rate: 51200 Hz", "Sample rate: 5000 Hz", ONE], None, 5000),
    "a serial number": (["SR: 471100", ONE], None, None),
    "FS in Hz": (["FS = 5000 Hz", ONE], None, 5000),
    "a rate at the end of a sentence": (["# recorded with fs = 5000", ONE], None, 5000),
    "a thousands point beside a clock": (["Sample rate: 8.000 Hz", "time,x,y", TXY], "x", 8000),
    "an interval in milliseconds": (["interval_ms: 0.2", ONE], None, 5000),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_that_loggers_and_instruments_write(save, name):
    parts, channel, rate = SHAPES[name]
    signal = read(save(*parts), channel=channel)
    np.testing.assert_array_equal(signal.samples, X)
    assert signal.rate == rate


@pytest.mark.parametrize("cell", ["#WERT!", "#NV", "#¡VALOR!", "#ДЕЛ/0!", "#名前?", "#N/D", "########"])
@pytest.mark.parametrize("template", ["{x}", "{x},{y}"])
def test_error_cells_keep_their_place(save, cell, template):
    rows = lines(template)
    places = [0, 1, 150] + [len(X) - 1] * (cell != "########")  # alone on the last line, that is a ruler
    for at in places:
        rows[at] = template.format(x=cell, y=1.5)
    samples = read(save(template.format(x="a", y="b"), rows), channel="a").samples
    np.testing.assert_array_equal(samples, np.where(np.isin(N, places), np.nan, X))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (["x", "OVERLOAD", ONE], "line 2, 'OVERLOAD'.*--skip-lines"),
        (["x", ["Übersteuert"] * 500, ONE], "line 501, 'Übersteuert'"),
        (["x", ONE, ["no signal"] * 5], "'no signal' at its end"),
        (["x", ONE, ["no signal"] * 500], "'no signal'"),
        (["x,y", XY, "ERR,ERR"], "'ERR,ERR' at its end"),
        (["x,y", "OVL,OVL", XY], "line 2, 'OVL,OVL'"),
        (["x,y", XY[:2], "OVL,OVL", XY[2:]], "line 4 has 'OVL'"),
        (["x", "about 0.1234", ONE], "line 2, 'about 0.1234'"),
        ([[f"{x * 2000:,.0f}".replace(",", ".") for x in X]], "between thousands.*--decimal"),
        (["x,y", "oops,0.1234", XY], "line 2, 'oops,0.1234'"),
        (["5", "7", "oops", [str(int(x * 100)) for x in X]], "line 3 has 'oops'"),
        (["time,x,y", TXY[:50], "0.5,0.1", TXY[50:]], "line 52 does not have 3 values"),
    ],
)
def test_text_rows_are_errors_wherever_they_stand(save, parts, words):
    with pytest.raises(BdxError, match=words):
        read(save(*parts), channel="x" if "x" in parts[0] else None)


@pytest.mark.parametrize(
    ("header", "template", "words"),
    [
        ("time,accel,temp", "{t},0.0,{y}", "'accel'.* never changes"),
        ("time,accel,temp", "{t},,{y}", "'accel'.* is empty"),
        ("time,accel,temp", "{t},NaN,{y}", "'accel'.* never changes"),
        ("time,vibration,other", "{t},OVERLOAD,{y}", "'vibration'.* holds text"),
        ("time,ch1,temp", "{t},ERR,{y}", "'ch1'.* holds text"),
        ("time,ch1,ch2", "{t},2.5,{y}", "'ch1'.* never changes"),
        ("time,ch1,ch2", "{t},<{x}>,{y}", "'ch1'.* holds text"),
        ("time,sensor,temp", "{t},0,{y}", "'sensor'.* never changes"),
        ("", "{t},0.0,{y}", "column 1 never changes"),
    ],
)
def test_a_dead_channel_is_no_reason_to_read_another(save, header, template, words):
    path = save(header, lines(template))
    with pytest.raises(BdxError, match=f"{words}.*--channel"):
        read(path)
    np.testing.assert_array_equal(read(path, channel=2).samples, Y)


@pytest.mark.parametrize("header", ["Frequency (Hz),Amplitude", "f,a", "Order,g", "CPM,in/s", "Bin,FFT", ""])
def test_a_spectrum_is_not_a_waveform(save, header):
    path = save(header, [f"{i * 6.25},{abs(x) / 50 + (i == 40):.5f}" for i, x in enumerate(X)])
    with pytest.raises(BdxError, match=r"spectrum.*--names"):
        read(path, rate=8000)
    assert len(read(path, rate=8000, layout=TextLayout(names="time,accel")).samples) == len(X)


def test_a_rising_frequency_beside_a_clock_is_no_spectrum(save):
    assert read(save("freq,time,x", lines("{i}.5,{t:.6f},{x}")), channel="x").rate == 8000


@pytest.mark.parametrize(
    ("line", "rpm"),
    [
        ("Speed: 1480 rpm", 1480),
        ("Shaft speed (rpm),1480", 1480),
        ("fs=5000 Hz speed=1480 rpm", 1480),
        ("Max speed: 6000 rpm", None),
        ("Rated RPM: 1500", None),
        ("Fan speed: 900 rpm", None),
        ("Speed: 1.480 rpm", None),
    ],
)
def test_only_the_shafts_own_speed_is_taken(save, line, rpm):
    assert read(save(line, "x", ONE)).rpm == rpm


def test_a_rate_that_may_have_a_thousands_point_is_asked_about(save):
    path = save("Sample rate: 25.600 Hz", ONE)
    with pytest.raises(BdxError, match=r"25.600, which could be 25.6 Hz or 25600 Hz.*--rate"):
        read(path)
    assert read(path, rate=25600).rate == 25600


@pytest.mark.parametrize(
    ("settings", "rate"),
    [
        ({"axis": {"increment": 1 / 5120}}, 5120),
        ({"Tinterval": 2e-4}, 5000),
        ({"SampleFrequency": "16384,000000"}, 16384),
        ({"FS": 5000}, 5000),
        ({"fs": 24.9}, None),
        ({"increment": 1}, None),
    ],
)
def test_rates_among_variables(tmp_path, settings, rate):
    savemat(tmp_path / "a.mat", {"x": X, **settings})
    assert read(tmp_path / "a.mat").rate == rate
    assert read(tmp_path / "a.mat", rate=51200).rate == 51200


@pytest.mark.parametrize(
    ("rate", "kept"),
    [
        (12000, N[N % 10 > 0]),
        (12000, np.delete(N, 100)),
        (12000, np.repeat(N, 2)),
        (12000, np.sort(np.r_[np.delete(N, 100), 200])),
        (10000, np.delete(N, 100)),
        (10000, np.delete(N, [20, 23, 31, 40, 44, 250])),
    ],
)
def test_a_clock_with_lost_or_doubled_rows_gives_no_rate(save, caplog, rate, kept):
    path = save("time,x", [f"{i / rate:.6f},{X[i]}" for i in kept])
    with pytest.raises(BdxError, match=r"rows are missing or doubled.*--rate"):
        read(path)
    assert read(path, rate=rate).rate == rate
    assert "missing or doubled" in caplog.text


@pytest.mark.parametrize(("rate", "form"), [(800, "{:.3f}"), (1600, "{:.3f}"), (25600, "{:g}"), (12000, "{:g}")])
@pytest.mark.parametrize("first", [-10.005, 0, 9.976, 9.99])
def test_rounding_is_not_loss(save, rate, form, first):
    rows = [f"{form.format(first + i / rate)},{x}" for i, x in enumerate(X)]
    assert read(save("time,x", rows)).rate == pytest.approx(rate, rel=0.01)


def test_jitter_is_not_loss(save):
    times = (N + np.random.default_rng(0).uniform(-0.45, 0.45, len(N))) / 8000
    assert read(save("time,x", [f"{t:.7f},{x}" for t, x in zip(times, X, strict=True)])).rate == 8000


def test_stamps_in_bursts_give_no_rate_and_accept_the_true_one(save, caplog):
    path = save("timestamp,x", [f"{1.7e9 + i // 20 * 0.02 + i % 20 * 2e-5:.6f},{x}" for i, x in enumerate(X)])
    with pytest.raises(BdxError, match="bursts"):
        read(path).known_rate()
    assert read(path, rate=1000).rate == 1000
    assert "in place of" not in caplog.text


@pytest.mark.parametrize(
    ("parts", "layout", "first"),
    [
        (["120,345", "101,500"] * 20, {"decimal": "comma"}, 120.345),
        (["120,345", "101,500"] * 20, {"decimal": "point"}, 120),
        (["1,234;0", "12;1"] * 20, {"decimal": "."}, 1234),
        (["1,234;0", "12;1"] * 20, {"decimal": ","}, 1.234),
        (["OVERLOAD", ONE], {"skip_lines": 1}, X[0]),
        (["317,0.5123", XY], {"skip_lines": 0}, 317),
        ([["9.9999"] * 20, ONE], {"skip_lines": 20}, X[0]),
        ([["a long preamble"] * 20_000, ONE], {"skip_lines": 20_000}, X[0]),
        ([lines("{x}:{y}")], {"separator": ":"}, X[0]),
    ],
)
def test_a_stated_layout_settles_it(save, parts, layout, first):
    assert read(save(*parts), channel=0, layout=TextLayout(**layout)).samples[0] == first


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ({"names": "a,b"}, "3 columns, but --names"),
        ({"skip_lines": 1000}, "no table.*--skip-lines"),
        ({"skip_lines": 0}, "line 1 has 'x'"),
        ({"separator": ";"}, "no table.*--separator"),
        ({"separator": ",", "decimal": ","}, "does not fit.*--decimal"),
        ({"skip_lines": -1}, "--skip-lines.*0 or more"),
        ({"separator": "ab"}, "--separator.*one mark"),
        ({"decimal": ";"}, "--decimal.*'point' or 'comma'"),
    ],
)
def test_a_wrong_layout_is_refused(save, layout, words):
    with pytest.raises(BdxError, match=words):
        read(save("time,x,y", TXY), channel=1, layout=TextLayout(**layout))


def test_inspect_shows_the_lines_set_aside_and_takes_a_layout(save):
    path = save("Pump 3", "time,x,y", TXY[:5], "# gain checked", "", TXY[5:], "End of export")
    assert describe(path).set_aside == (
        "line 1, above the table: 'Pump 3'",
        "line 2, above the table: 'time,x,y'",
        "blank rows (1), on line 9",
        "comments (1), on line 8",
        "line 305, below the table: 'End of export'",
    )
    assert "below the table: 'End of export'" in CliRunner().invoke(inspect, [str(path)]).stdout
    options = ["--json", "--skip-lines", "7", "--separator", "comma", "--decimal", "point", "--names", "t,de,fe"]
    found = json.loads(CliRunner().invoke(inspect, [str(path), *options]).stdout)
    assert [(c["name"], c["length"]) for c in found["channels"]] == [("t", 295), ("de", 295), ("fe", 295)]


@pytest.mark.parametrize(
    "parts",
    [
        ["time,x,y", TXY],
        ["fs = 5000", ONE],
        ["Pump 3", XY],
        [TXY],
        [ONE],
        [lines("{x}\t{y}")],
        [lines("{i};{x}")],
        [ONE, "NaN"],
        ["317,0.5123", XY],
        [XY[:9], "", XY[9:]],
    ],
)
def test_a_plain_table_reads_as_it_would_if_studied(save, monkeypatch, parts):
    path = save(*parts)
    quick = describe(path), read(path, channel=describe(path).candidates[-1]).samples
    monkeypatch.setattr(text, "_read_plain", lambda opener: None)
    assert describe(path) == quick[0]
    np.testing.assert_array_equal(read(path, channel=quick[0].candidates[-1]).samples, quick[1])


@settings(max_examples=300, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    width=st.integers(1, 4),
    number=st.sampled_from(["{:.4f}", "{:.5e}", "{:g}", "{:.0f}"]),
    header=st.booleans(),
    row=st.sampled_from([0, 1, 2, 7, 40, -2, -1]),
    cell=st.sampled_from(["", "NaN", "#WERT!", "#NV", "OVERLOAD", "oops", "1.2.3", "0.5x", "-", "?", "1e", "0", '"']),
)
def test_one_changed_cell_leaves_the_other_samples_or_is_an_error(
    tmp_path_factory, seed, marks, width, number, header, row, cell
):
    rng = np.random.default_rng(seed)
    separator, decimal = marks
    assume((separator, header, row, cell) != (" ", False, 0, ""))  # the very bytes of a capture begun inside a line
    cells = np.array([[number.format(v) for v in values] for values in rng.normal(0, 300, (80, width))], object)
    expected = cells.astype(float)
    changed, wanted = rng.integers(width, size=2).tolist()
    cells[row, changed] = cell
    table = [separator.join(values).replace(".", decimal) for values in cells]
    path = tmp_path_factory.getbasetemp() / "changed.csv"
    path.write_text("\n".join([separator.join("abcd"[:width])] * header + table) + "\n")
    try:
        samples = read(path, channel=wanted).samples
    except BdxError:
        return
    expected = expected[:, wanted]
    if changed == wanted:
        expected = np.delete(expected, row)
        if len(samples) == 80:
            samples = np.delete(samples, row)
        else:  # a line with no value is no row, and neither is an empty cell at the end of its column
            assert width == 1 or (row == -1 and cell == "")
    np.testing.assert_array_equal(samples, expected)
