"""Delimited text as instruments, spreadsheets and people save it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bdx_prep.readers import describe, read, text
from bdx_prep.support.errors import BdxError

X, Y = np.random.default_rng(0).normal(size=(2, 200)).round(5)
T = np.arange(200) / 12000


def rows(template, *, comma=False):
    lines = [template.format(i=i, t=t, x=x, y=y) for i, (t, x, y) in enumerate(zip(T, X, Y, strict=True))]
    return "".join(f"{line.replace('.', ',') if comma else line}\n" for line in lines)


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "pump.csv"
        path.write_bytes(content.encode(encoding))
        return path

    return save


TX = rows("{t:.7f},{x}")
ORDINARY = {
    "one column": (rows("{x}"), None),
    "one column, decimal commas": (rows("{x}", comma=True), None),
    "one column, a title with spaces": ("Drive end (g)\n" + rows("{x}"), None),
    "one column, trailing comma": ("accel,\n" + rows("{x},"), None),
    "one column, trailing semicolon": (rows("{x};", comma=True), None),
    "one column below its settings": ("200\n12000\naccel\n" + rows("{x}"), None),
    "one column, padded": (rows("  {x:14.7e}  "), None),
    "one column, quoted decimal commas": (rows('"{x}"', comma=True), None),
    "one column below a title and an empty row": ('Pump 3\n""\naccel\n' + rows("{x}"), None),
    "one row": (",".join(map(str, X)) + "\n", None),
    "no header": (TX, 12000),
    "time last": ("accel,time\n" + rows("{x},{t:.7f}"), 12000),
    "semicolons": ("Zeit;Wert\n" + rows("{t:.7f};{x}", comma=True), 12000),
    "spaces and decimal commas": (rows("{t:.7f} {x}", comma=True), 12000),
    "aligned with spaces": ("   Time (s)    Drive end (g)\n" + rows("  {t:.7f}  {x:12.5f} "), 12000),
    "aligned with tabs": ("time\taccel\n" + rows("{t:.7f}\t\t{x}"), 12000),
    "padded commas": ("time , accel\n" + rows("{t:.7f} ,\t{x} "), 12000),
    "bars": ("time|accel\n" + rows("{t:.7f}|{x}"), 12000),
    "all quoted": ('"time","accel"\n' + rows('"{t:.7f}","{x}"'), 12000),
    "quoted decimal commas": ("time,accel\n" + rows('"{t:.7f}"|"{x}"', comma=True).replace("|", ","), 12000),
    "numpy's header": ("# time accel\n" + rows("{t:.18e} {x:.18e}"), 12000),
    "Fortran exponents": (rows("{t:.7e} {x:.7e}").replace("e", "D"), 12000),
    "typographic minus": ("time,accel,label\n" + rows("{t:.7f},{x:.5f},inner race").replace("-", "\u2212"), 12000),
    "pandas index": (",accel\n" + rows("{i},{x}"), None),
    "pandas index, unnamed column": (",0\n" + rows("{i},{x}"), None),
    "pandas unnamed columns": ("0,1\n" + TX, 12000),
    "pandas unnamed column": ("0\n" + rows("{x}"), None),
    "time in another language": ("Czas,drgania\n" + TX, 12000),
    "an angle is not time": ("angle,accel\n" + TX, None),
    "index and time": ("Unnamed: 0,time,accel\n" + rows("{i},{t:.7f},{x}"), 12000),
    "R's row names": ('"time" "accel"\n' + rows('"{i}" {t:.7f} {x}'), 12000),
    "sample numbers called time": ("time,accel\n" + rows("{i},{x}"), None),
    "constant and text columns": ("load,accel,label\n" + rows("3,{x},inner race"), None),
    "a rate column": ("accel,fs\n" + rows("{x},25600"), 25600),
    "title and footer": ("Pump 3, drive end\n\ntime,accel\n" + TX + "\nTotal,12.5\nEnd of export\n", 12000),
    "Excel's sep line": ("sep=;\ntime;accel\n" + rows("{t:.7f};{x};"), 12000),
    "settings above": ("Serial,4711\n8192,2\nSample Rate,12000\ntime,accel\n" + TX, 12000),
    "a setting directly above": ("Channels,1\n" + TX, 12000),
    "blank rows": ("time,accel\n\n" + TX.replace("\n", "\n\n", 3).replace("\n0.01", "\n,\n0.01"), 12000),
    "doubled line ends": (("time,accel\n" + TX).replace("\n", "\r\r\n"), 12000),
    "old Mac line ends": (("time,accel\n" + TX).replace("\n", "\r"), 12000),
    "a comment among the rows": (TX.replace("\n0.0100000", "\n# gain checked\n0.0100000"), 12000),
    "a repeated header": ("time,accel\n" + TX.replace("\n0.0100000", "\ntime,accel\n0.0100000"), 12000),
    "a line break in a label": (rows("{t:.7f},{x},ok").replace("ok", '"two\nlines"', 1), 12000),
    "NULs": (rows("{t:.7f},{x},ok").replace("ok", "ok\0", 1) + "\0" * 500, 12000),
    "rate in a comment": ("# Sampling rate: 25,600 Hz\n" + rows("{x}"), 25600),
    "rate in kHz": ("Abtastrate;25,6 kHz\nWert\n" + rows("{x}", comma=True), 25600),
    "rate with its unit in the name": ("Sample Rate (kHz)\t51.2\naccel\n" + rows("{x}"), 51200),
    "rate in a sentence": ("Pump 3 sampled at 12 kHz\n" + rows("{x}"), 12000),
    "rate among other settings": ("# rpm=1750, fs=48000, gain=10\n" + rows("{x}"), 48000),
    "a rounded interval": ("dt\t0.000977\n" + rows("{x}"), 1024),
    "an exact interval": ("Sample interval: 80 us\n" + rows("{x}"), 12500),
    "a limit is not a rate": ("Frequency Limit,2000\nFS: 50 g\naccel\n" + rows("{x}"), None),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_files_give_the_same_samples(save, name):
    content, rate = ORDINARY[name]
    signal = read(save(content))
    np.testing.assert_array_equal(signal.samples, X)
    assert signal.rate == rate


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030"])
@pytest.mark.parametrize("header", ["", "时间,振动,温度\n"])
def test_encodings(save, encoding, header):
    signal = read(save(header + rows("{t:.7f},{x},{y}"), encoding), channel="振动" if header else 1)
    np.testing.assert_array_equal(signal.samples, X)
    assert signal.rate == 12000


def test_windows_code_page_keeps_the_units(save):
    content = "Time (µs);a (m/s²)\n" + "".join(f"{i * 50};{x}\n" for i, x in enumerate(X))
    signal = read(save(content, "cp1252"), channel="A")
    assert (signal.rate, signal.unit) == (20000, "m/s²")


@pytest.mark.parametrize("cell", ["", '""', "NaN", "n/a", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 100])
def test_a_missing_value_keeps_its_place(save, cell, row):
    cells, expected = [str(x) for x in X], X.copy()
    cells[row], expected[row] = cell, np.nan
    table = "time,accel\n" + "".join(f"{t},{c}\n" for t, c in zip(T, cells, strict=True))
    np.testing.assert_array_equal(read(save(table)).samples, expected)
    if cell:  # alone on its line, an empty cell is a blank row
        np.testing.assert_array_equal(read(save("\n".join(["accel", *cells]))).samples, expected)


def test_skipped_blank_rows_are_reported(save, caplog):
    read(save(rows("{x}").replace("\n", "\n\n", 2)))
    assert "blank rows between the samples were skipped (2)" in caplog.text


def test_a_channel_may_end_before_the_others(save):
    path = save("a,b\n" + "".join(f"{x},{y if i < 50 else ''}\n" for i, (x, y) in enumerate(zip(X, Y, strict=True))))
    np.testing.assert_array_equal(read(path, channel="a").samples, X)
    np.testing.assert_array_equal(read(path, channel="b").samples, Y[:50])


@pytest.mark.parametrize("row", [1, 3, 150])
@pytest.mark.parametrize(
    ("separator", "line", "words"),
    [
        (",", "0.5,OVERLOAD", "has 'OVERLOAD' in column 1"),
        (",", "0.5,1,25", "does not have 2 values"),
        (" ", "0.5", "does not have 2 values"),
    ],
)
def test_a_bad_row_is_named(save, row, separator, line, words):
    lines = rows("{x}" + separator + "{y}").splitlines()
    lines[row] = line
    with pytest.raises(BdxError, match=f"pump.csv: line {row + 2} {words}"):
        read(save("\n".join([f"a{separator}b", *lines])), channel="b")


def test_numbers_in_brackets_are_named_rather_than_taken_for_text(save):
    content = "".join(f"{t},{x if x > 0 else f'({-x})'}\n" for t, x in zip(T, X, strict=True))
    with pytest.raises(BdxError, match=r"line 2 has '\(0.1321\)'"):
        read(save(content))


def test_a_comma_that_the_file_cannot_settle_is_asked_about(save):
    body = "".join(f"{a},{b}\n" for a, b in np.random.default_rng(0).integers(100, 999, (50, 2)))
    with pytest.raises(BdxError, match="one number with a decimal comma, or two columns"):
        read(save(body))
    assert read(save("x,y\n" + body), channel="y").samples[0] == int(body[4:7])
    assert read(save("accel\n" + body)).samples[0] == float(body[:7].replace(",", "."))


def test_commas_in_both_roles_are_refused(save):
    with pytest.raises(BdxError, match="both separators and decimal marks"):
        read(save("a,b\n" + rows("{x},{y}", comma=True)), channel=1)


def test_decimal_commas_after_a_long_silence(save):
    np.testing.assert_array_equal(read(save("0\n" * 1500 + rows("{x}", comma=True))).samples, np.r_[[0] * 1500, X])


def test_three_header_lines(save):
    signal = read(save("time,x,y\ns,m/s,g\nfloat,float,float\n" + rows("{t:.7f},{x},{y}")), channel="x")
    assert (signal.rate, signal.unit) == (12000, "m/s")


def test_an_open_quote_is_named(save):
    with pytest.raises(BdxError, match=r"quote .* is not closed"):
        read(save(TX.replace("0.0150000,", '"0.0150000,')))


def test_thousands_separators(save):
    values = (X * 3000).round(1)
    english = "".join(f"{t}\t{v:,}\n" for t, v in zip(T, values, strict=True))
    for content in (english, english.translate(str.maketrans(",.", ".,")), english.replace(",", " ")):
        np.testing.assert_array_equal(read(save(content)).samples, values)
    with pytest.raises(BdxError, match="decimal mark or stand between thousands"):
        read(save("".join(f"{i}\t{v:,.0f}\n" for i, v in enumerate(values))))


def test_channels_along_rows(save):
    table = np.random.default_rng(1).normal(size=(2, 9000))
    path = save("".join(f"{name};{';'.join(map(str, row))}\n" for name, row in zip("ab", table, strict=True)))
    np.testing.assert_array_equal(read(path, channel="b").samples, table[1])


def test_labview_and_seu_layouts(save):
    labview = "LabVIEW Measurement\t\nSamples\t200\t\nY_Unit_Label\tg\t\nDelta_X\t3,906250E-5\t\n"
    signal = read(save(labview + "***End_of_Header***\t\nX_Value\tDE\tComment\n" + rows("\t{x}", comma=True)))
    np.testing.assert_array_equal(signal.samples, X)
    assert (signal.channel, signal.unit, signal.rate) == ("DE", "g", 25600)
    seu = "Title:\t测试\nFrequency Limit\t2000\nSpectral Lines\t1600\nVolts/Unit" + "\t1.0" * 8 + "\nData\n"
    signal = read(save(seu + rows("{y}\t{x}\t" * 4), "gb18030"), channel=1, rate=5120)
    np.testing.assert_array_equal(signal.samples, X)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_join_without_loss_in_several_threads(save, monkeypatch, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(text, "HEAD_BYTES", 1024)
    path = save("time,accel\n" + TX.replace("\n0.0100000", "\n\n0.0100000") + "End\n", encoding)
    with ThreadPoolExecutor(4) as pool:
        for signal in pool.map(read, [path] * 4):
            np.testing.assert_array_equal(signal.samples, X)
    with pytest.raises(BdxError, match="line 182 has 'bad'"):
        read(save("time,accel\n" + TX.replace("0.0150000,", "bad,"), encoding))


def test_describe_says_how_the_file_was_read(save):
    found = describe(save("Pump 3\ntime;x;y;label\ns;g;g;\n" + rows("{t:.7f};{x};{y};ok", comma=True)))
    assert "semicolons, decimal comma, with a header, samples from line 4" in found.how
    assert [(c.name, c.role, c.length, c.unit) for c in found.channels] == [
        ("time", "time", 200, "s"),
        ("x", "signal", 200, "g"),
        ("y", "signal", 200, "g"),
        ("label", "text", None, None),
    ]
    assert (found.channel, found.candidates, found.rate) == (None, ("x", "y"), 12000)


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    width=st.integers(1, 4),
    first=st.sampled_from([None, "time", "index"]),
    number=st.sampled_from(["{:.4f}", "{:.6e}", "{:+.3f}", "{:g}", '"{:.5f}"']),
    header=st.booleans(),
    extras=st.sets(st.sampled_from(["title", "units", "blank", "trailing", "footer"])),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
)
def test_random_tables_in_random_dialects(
    tmp_path_factory, seed, marks, width, first, number, header, extras, newline, encoding
):
    rng, (separator, decimal) = np.random.default_rng(seed), marks
    rate = int(rng.choice([1000, 5120, 12000, 25600, 48000]))
    values = rng.normal(scale=10.0 ** rng.integers(-2, 3), size=(rng.integers(60, 150), width))
    cells = [[number.format(value) for value in row] for row in values]
    lead = {None: lambda i: [], "time": lambda i: [f"{i / rate:.8f}"], "index": lambda i: [str(i)]}[first]
    table = [[cell.replace(".", decimal) for cell in (*lead(i), *row)] for i, row in enumerate(cells)]
    if header:
        units = [["s" if first == "time" else "-"] * bool(first) + ["g"] * width] * ("units" in extras)
        table = [[first] * bool(first) + [f"ch{n}" for n in range(width)], *units, *table]
    lines = [separator.join(row) + separator * ("trailing" in extras) for row in table]
    if "blank" in extras:
        lines.insert(rng.integers(len(lines)), "")
    lines = ["测试 rig 7, drive end", ""] * ("title" in extras) + lines + ["End of file"] * ("footer" in extras)
    path = tmp_path_factory.getbasetemp() / "random.dat"
    path.write_bytes(newline.join(lines).encode(encoding))

    wanted = int(rng.integers(width))
    signal = read(path, channel=None if width == 1 else f"CH{wanted}" if header else wanted + bool(first))
    np.testing.assert_array_equal(signal.samples, [float(row[wanted].strip('"')) for row in cells])
    assert signal.rate == (rate if first == "time" else None)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_padded_rows_are_not_parsed_cell_by_cell(tmp_path, monkeypatch, ending):
    monkeypatch.delattr(text.Parser, "_untidy")
    path = tmp_path / "padded.csv"
    path.write_text(rows("{t:.7f};{x} ;{y} "), newline=ending)
    np.testing.assert_array_equal(read(path, channel=2).samples, Y)
