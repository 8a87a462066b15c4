"""Tables whose rows are not one recording in order: pasted together, reversed, or with totals below."""

import numpy as np
import pytest
from click.testing import CliRunner

from bdx_prep import BdxError, Columns, TextLayout, build, read, read_all
from bdx_prep.cli import main
from bdx_prep.readers import describe

X, Y = np.random.default_rng(5).normal(size=(2, 900)).round(4)


def lines(template, start=0, stop=900):
    return [
        template.format(i=i, t=i / 8000, k=i % 300, again=i % 300 / 8000, run=i // 300, x=X[i], y=Y[i])
        for i in range(start, stop)
    ]


@pytest.fixture
def save(tmp_path):
    def save(*parts, encoding="utf-8"):
        content = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
        (tmp_path / "pump.csv").write_text("\n".join(content) + "\n", encoding=encoding)
        return tmp_path / "pump.csv"

    return save


@pytest.mark.parametrize(
    ("header", "template", "name", "rate"),
    [("time,x", "{again:.6f},{x}", "time", 8000), ("index,x", "{k},{x}", "index", None), (",x", "{k},{x}", "0", None)],
)
def test_a_clock_or_counter_that_begins_again_is_not_joined_unasked(save, header, template, name, rate):
    path = save(header, lines(template))
    for reader in (read, read_all, describe):
        with pytest.raises(BdxError, match=f"begins again at sample 301.*run={name}.*ignore={name}"):
            reader(path, rate=8000)
    runs = read_all(path, columns=Columns(run=name))
    np.testing.assert_array_equal([run.samples for run in runs], X.reshape(3, 300))
    assert [(run.part.name, run.rate) for run in runs] == [(f"run={n}", rate) for n in (1, 2, 3)]
    np.testing.assert_array_equal(read(path, columns=Columns(ignore=(name,))).samples, X)


def test_the_blocks_of_an_analyser_and_a_counter_that_wraps_are_one_recording(save):
    assert len(read(save(lines("{again:.6f},{x}")), rate=8000).samples) == 900
    wrapping = [f"{i % 256},{x}" for i, x in enumerate(X[:768])]
    assert len(read(save("count,x", wrapping)).samples) == 768


def test_snapshots_a_minute_apart_are_parted(save):
    assert len(read_all(save("time,x", lines("2024-03-05 10:0{run}:00,{x}")), rate=8000)) == 3


def test_fault_names_part_a_table_whose_clock_runs_on(save):
    rows = [*lines("{t:.6f},{x},inner race", 0, 450), *lines("{t:.6f},{x},Outer_Race", 450)]
    labels = [signal.part.fields["label"] for signal in read_all(save("time,x,kind", rows))]
    assert labels == ["inner race", "Outer_Race"]


@pytest.mark.parametrize("template", ["{t:.6f},{x}", "2024-03-05 10:00:0{t:.6f},{x}"])
def test_the_newest_row_may_come_first(save, template):
    signal = read(save("time,x", lines(template)[::-1]))
    np.testing.assert_array_equal(signal.samples, X)
    assert signal.rate == 8000


@pytest.mark.parametrize(
    ("top", "middle"),
    [
        (["t,x,y"], ["t,y,x"]),
        (["# Sample rate: 8000", "t,x,y"], ["# Sample rate: 16000", "t,x,y"]),
        (["Speed (rpm),900", "t,x,y"], ["Speed (rpm),1500", "t,x,y"]),
    ],
)
def test_a_second_header_must_say_what_the_first_does(save, top, middle):
    halves = lines("{t:.6f},{x},{y}", 0, 450), lines("{t:.6f},{x},{y}", 450)
    with pytest.raises(BdxError, match=f"line {len(top) + 451}.*another recording begins"):
        read(save(top, halves[0], middle, halves[1]), channel="x")
    np.testing.assert_array_equal(read(save(top, halves[0], top, halves[1]), channel="x").samples, X)


def test_rows_of_another_layout_are_no_preamble(save):
    with pytest.raises(BdxError, match=r"change their layout at line 301.*--skip-lines"):
        read(save(lines("X:{x},Y:{y}", 0, 300), lines("Y:{y},X:{x}", 300)), channel="X")


@pytest.mark.parametrize("footer", [[",512.3456"], ["", ",512.3456"], ["Peak,1.2345"], ["RMS", "1,0.5012"]])
@pytest.mark.parametrize("template", ["{t:.6f},{x:.4f}", "{i},{x:.4f}"])
def test_totals_are_no_samples_and_can_be_passed_over(save, template, footer):
    path = save("t,x", lines(template), footer)
    with pytest.raises(BdxError):
        read(path)
    np.testing.assert_array_equal(read(path, layout=TextLayout(skip_footer=len(footer))).samples, X)
    shown = CliRunner().invoke(main, ["inspect", str(path), "--skip-footer", str(len(footer))]).stdout
    assert f"below the table: {footer[-1]!r}" in shown


def test_an_entry_states_the_footer(save, tmp_path):
    save("t,x", lines("{t:.6f},{x:.4f}"), "Peak,1.2345")
    (tmp_path / "d.yaml").write_text("rig: {raw: ., files: pump.csv, window: 256, layout: {skip_footer: 1}}")
    (recording,) = build("rig", config=tmp_path / "d.yaml", out=tmp_path / "rig.zarr", workers=1).recordings
    assert (recording.samples, recording.layout) == (900, TextLayout(skip_footer=1))


def test_a_header_that_lacks_a_name_shifts_no_column(save):
    with pytest.raises(BdxError, match="no channel 'x'"):
        read(save("x,y", lines("{x},{y},{y}")), channel="x")
    np.testing.assert_array_equal(read(save("x,y", lines("{i},{x},{y}")), channel="x").samples, X)


@pytest.mark.parametrize("header", ["Line,Amplitude", "X,Y", "bin,magnitude"])
def test_a_spectrum_is_known_by_its_values_under_any_header(save, header):
    path = save(header, [f"{i},{abs(x) / 50 + (i == 40):.5f}" for i, x in enumerate(X)])
    with pytest.raises(BdxError, match="spectrum"):
        read(path, rate=8000)
    assert len(read(path, channel=header.split(",")[1]).samples) == 900


@pytest.mark.parametrize("line", ["Tach sample rate: 1000", "Original sample rate: 51200", "Sample interval: 100"])
def test_other_rates_and_bare_slow_ones_are_not_taken(save, line):
    assert read(save(line, "x", lines("{x}"))).rate is None


def test_a_clock_in_hours(save):
    assert read(save("Time (h),x", [f"{i / 3.6e6:.11f},{x}" for i, x in enumerate(X)])).rate == 1000


def test_units_in_square_brackets_survive_the_windows_code_page(save):
    signal = read(save("Zeit [µs];a [m/s²]", [f"{i * 50};{x}" for i, x in enumerate(X)], encoding="cp1252"))
    assert (signal.rate, signal.unit) == (20000, "m/s²")


def test_short_rows_are_not_only_offered_as_channels(save):
    rows = [",".join(map(str, np.roll(X, n)[:128])) for n in range(100)]
    with pytest.raises(BdxError, match="If each row is a recording, it needs 256 samples"):
        read(save(rows))
