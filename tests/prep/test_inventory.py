import hashlib
from collections import Counter

import fsspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from bdx_prep.catalog import inventory
from bdx_prep.catalog.entry import Entry
from bdx_prep.catalog.inventory import locate
from bdx_prep.catalog.loading import load_entry
from bdx_prep.catalog.matching import match_files
from bdx_prep.readers import find_recordings, read
from bdx_prep.support.errors import BdxError

PLAIN = "{label}_{condition}.csv"


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def entry(files=PLAIN, **keys):
    return Entry.model_validate({"name": "pump", "files": files, **keys})


@pytest.fixture
def folder(tmp_path):
    def fill(*names, **texts):
        for name, text in ({name: name for name in names} | texts).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return fill


def pairs(found):
    return [(data_file.label, data_file.condition) for data_file in found.files]


def test_names_are_found_at_any_depth_and_in_any_case(folder, caplog):
    raw = folder("a/b/inner_1200.csv", "Inner_900.CSV", "normal_900.csv", "._inner_1.csv", "stray.csv", "notes.md")
    found = locate(entry(), raw=raw)
    assert pairs(found) == [("inner", "900"), ("inner", "1200"), ("normal", "900")]
    assert (found.classes, found.conditions) == (("inner", "normal"), ("900", "1200"))
    data_file = found.files[1]
    assert (data_file.file, data_file.url) == ("a/b/inner_1200.csv", str(raw / "a/b/inner_1200.csv"))
    assert (data_file.sha256, data_file.fault) == (digest(data_file.file), "inner")
    assert caplog.messages == ["Left out, as not named in 'files': stray.csv."]


def test_an_underscore_in_a_label_is_settled_or_refused(folder):
    raw = folder("inner_race_1200.csv")
    with pytest.raises(BdxError, match=r"inner_race_1200\.csv fits .*'race_1200'"):
        locate(entry(), raw=raw)
    assert pairs(locate(entry(conditions=["1200"]), raw=raw)) == [("inner_race", "1200")]
    assert pairs(locate(entry(), raw=folder("normal_1200.csv"))) == [("inner_race", "1200"), ("normal", "1200")]
    with pytest.raises(BdxError, match=r"normal_1200_2\.csv fits"):
        locate(entry(), raw=folder("normal_1200_2.csv"))


names = st.lists(st.text("ab1_", min_size=1, max_size=4), min_size=1, max_size=3, unique=True)


@given(names, names)
def test_listed_names_are_never_misread(labels, conditions):
    made = [(f"{label}_{condition}.csv", label, condition) for label in labels for condition in conditions]
    truth = {name: {"label": label, "condition": condition} for name, label, condition in made}
    listed = entry(classes=labels, conditions=conditions)
    if len(truth) == len(made):
        assert {match.name: match.fields for match in match_files(listed, truth)} == truth


def test_the_most_precise_pattern_takes_a_file(folder):
    raw = folder("inner_1200.csv", "field/1800/rec_001.csv", "unknown_900.csv")
    found = locate(entry([PLAIN, "field/{condition}/*.csv", "typo/*.csv"]), raw=raw)
    assert pairs(found) == [(None, "1800"), ("inner", "1200"), (None, "900")]
    assert found.absent == ["typo/*.csv"]


def test_fields_and_wildcards(folder):
    raw = folder("K[1]/x/y/ib600.5_2.wav", "K[1]/ob800_3.wav")
    (first,) = locate(entry("{bearing}/**/{label}{rpm}_*.wav", exclude="x"), raw=raw).files
    assert (first.bearing, first.label, first.rpm, first.condition) == ("K[1]", "ob", 800, "800")
    (second,) = locate(entry("K[1]\\**\\ib{rpm}_?.wav"), raw=raw).files
    assert (second.label, second.rpm) == (None, 600.5)


def test_facts_of_a_file_win_over_its_class_condition_and_entry(folder):
    keys = {
        "rate": 1000,
        "geometry": {"balls": 9, "ball_diameter": 0.3126, "pitch_diameter": 1.537},
        "classes": {"IR": {"rate": 2000, "fault": "Inner", "severity": "big"}, "ok": {}},
        "conditions": {"b": {"rpm": 900}, "a": {}},
        "unlabelled": "B",
    }
    files = [PLAIN, {"file": "x.csv", "label": "ir", "condition": "a", "rate": 3000}]
    found = locate(entry(files, **keys), raw=folder("ir_a.csv", "ir_b.csv", "ok_a.csv", "x.csv"))
    assert [(s.label, s.rate, s.rpm, s.fault, s.severity) for s in found.files] == [
        ("IR", 2000, None, "inner", "big"),
        (None, 2000, 900, None, None),
        ("ok", 1000, None, None, None),
        ("IR", 3000, None, "inner", "big"),
    ]
    assert found.conditions == ("b", "a")
    assert found.files[0].orders["outer"] == pytest.approx(3.5848, abs=1e-3)


def test_one_file_can_give_two_channels(folder):
    files = [{"file": PLAIN, "channel": channel} for channel in "xy"]
    assert [data_file.channel for data_file in locate(entry(files), raw=folder("a_1.csv")).files] == ["x", "y"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"classes": ["outer"]}, "'inner' is not among the classes"),
        ({"unlabelled": "1800"}, "'1800', which is no condition"),
        ({"files": "*.wav"}, r"has no file of pump, which asks for \*.wav. It holds inner_1200.csv"),
    ],
)
def test_an_entry_that_does_not_fit_its_folder(folder, keys, message):
    with pytest.raises(BdxError, match=message):
        locate(entry(**keys), raw=folder("inner_1200.csv"))


def test_missing_and_oversized_folders(folder, monkeypatch):
    raw = folder("a_1.csv", "b_1.csv")
    with pytest.raises(BdxError, match=r"Cannot list .*typo"):
        locate(entry(), raw=raw / "typo")
    with pytest.raises(BdxError, match="--raw FOLDER"):
        locate(entry())
    (raw / "loop").symlink_to(raw)
    assert len(locate(entry(), raw=raw).files) == 2
    monkeypatch.setattr(inventory, "MAX_FILES", 1)
    with pytest.raises(BdxError, match="more than 1 files"):
        locate(entry(), raw=raw)


def test_two_files_of_one_name(folder):
    raw = folder(**{"x/a_1.csv": "right", "copy/a_1.csv": "right"})
    assert len(locate(entry(), raw=raw).files) == 1
    folder(**{"b/A_1.csv": "wrong"})
    for files in (PLAIN, "a_1.csv"):
        with pytest.raises(BdxError, match="different files named"):
            locate(entry(files), raw=raw)
    assert locate(entry({"file": "a_1.csv", "sha256": digest("right")}), raw=raw).files[0].file == "copy/a_1.csv"
    found = locate(entry(["x/a_1.csv", "y/a_1.csv"]), raw=raw)
    assert ([data_file.file for data_file in found.files], found.absent) == (["x/a_1.csv"], ["y/a_1.csv"])


def test_absent_differing_and_renamed_files_are_reported(folder, caplog):
    caplog.set_level("INFO", "bdx")
    files = [{"file": f"{n}.mat", "label": n, "sha256": digest(n)} for n in "123456"]
    texts = {"1.mat": "1", "2.mat": "saved again", "3.mat": "4", "x/five.MAT": "5", "old/six.mat": "6"}
    found = locate(entry(files, exclude="old"), raw=folder(**texts))
    assert {s.label: s.file for s in found.files} == {"1": "1.mat", "2": "2.mat", "4": "3.mat", "5": "x/five.MAT"}
    assert (found.absent, found.differing) == (["3.mat", "6.mat"], ["2.mat"])
    assert "another name: 3.mat as 4.mat, x/five.MAT as 5.mat" in caplog.text
    assert "differs from the catalogue's: 2.mat" in caplog.text
    assert "Left out" not in caplog.text


def test_renamed_and_resaved_cwru_files_are_known_by_their_variables(tmp_path):
    numbers = {"Normal_2.mat": [98, 99], "IR007_0.mat": [105], "98.5.mat": [106], "IR014_48k.mat": [173]}
    signals = {n: np.random.default_rng(n).normal(size=(500, 1)) for n in (98, 99, 105, 106, 173)}
    for name, held in numbers.items():
        savemat(tmp_path / name, {f"X{n:03}_DE_time": signals[n] for n in held})
    (tmp_path / "broken.mat").write_text("no MAT file")
    found = locate(load_entry("cwru"), raw=tmp_path)
    assert pairs(found) == [("normal", "2"), ("IR007", "0"), ("IR007", "1")]
    assert found.differing == ["Normal_2.mat", "IR007_0.mat", "98.5.mat"]
    for data_file, number in zip(found.files, (99, 105, 106), strict=True):
        np.testing.assert_allclose(
            read(data_file.url, channel=data_file.channel).samples, signals[number][:, 0], rtol=1e-6
        )
    savemat(tmp_path / "other.mat", {"X105_DE_time": signals[98]})
    with pytest.raises(BdxError, match=r"105\.mat: IR007_0\.mat, other\.mat"):
        locate(load_entry("cwru"), raw=tmp_path)


def test_real_cwru_is_found_under_any_names(real_data, tmp_path):
    for path in (real_data / "cwru").glob("*.mat"):
        (tmp_path / f"{digest(path.name)[:8]}.mat").symlink_to(path)
    renamed, original = (locate(load_entry("cwru"), raw=raw) for raw in (tmp_path, real_data / "cwru"))
    assert [s.sha256 for s in renamed.files] == [s.sha256 for s in original.files]
    assert pairs(renamed) == pairs(original)


def test_folders_deeper_than_the_recursion_limit(tmp_path):
    folders = [tmp_path / ("d/" * depth) for depth in range(1, 1101)]
    for path in folders:
        path.mkdir()
    file = folders[-1] / "inner_900.csv"
    file.write_text("1")
    try:
        assert pairs(locate(entry(), raw=tmp_path)) == [("inner", "900")]
        assert find_recordings([tmp_path]) == [file]
    finally:  # pytest's own clean-up recurses
        file.unlink()
        for path in reversed(folders):
            path.rmdir()


def test_raw_can_be_a_url():
    fsspec.filesystem("memory").pipe({"/inventory/deep/inner_1200.csv": b"1"})
    (data_file,) = locate(entry(raw="memory://inventory/")).files
    assert (data_file.file, data_file.sha256) == ("deep/inner_1200.csv", digest("1"))
    with fsspec.open(data_file.url) as file:
        assert file.read() == b"1"


def test_seu_leaves_out_the_gear_set(folder):
    raw = folder("gearbox/bearingset/health_20_0.csv", "gearbox/gearset/Health_20_0.csv", "comb_30_2.csv")
    found = locate(load_entry("seu"), raw=raw)
    assert [(s.file, s.label, s.rpm) for s in found.files] == [
        ("comb_30_2.csv", "combined", 1800),
        ("gearbox/bearingset/health_20_0.csv", "normal", 1200),
    ]


def test_paderborn_knows_its_bearings(folder):
    raw = folder("K001/N09_M07_F10_K001_1.mat", "KA08/N15_M01_F10_KA08_2.mat", "KA08/N15_M01_F10_KA08_20.mat")
    assert [(s.label, s.condition, s.bearing, s.rpm) for s in locate(load_entry("paderborn"), raw=raw).files] == [
        ("normal", "N09_M07_F10", "K001", 900),
        ("outer", "N15_M01_F10", "KA08", 1500),
    ]


def test_real_cwru(real_data):
    found = locate(load_entry("cwru"), raw=real_data / "cwru")
    assert Counter(pairs(found)) == {(label, load): 1 for label in found.classes for load in "0123"}
    assert (len(found.classes), found.absent) == (10, [])
    assert set(found.differing) <= {"98.mat", "99.mat", "100.mat"}
    assert {(s.label == "normal", s.rate) for s in found.files} == {(True, 48000), (False, 12000)}


def test_real_adi(real_data):
    found = locate(load_entry("adi"), raw=real_data / "adi")
    assert set(pairs(found)) == {(label, rpm) for label in found.classes for rpm in found.conditions}
    assert (len(found.classes), len(found.conditions), found.differing) == (7, 5, [])
    every = locate(load_entry("adi-all"), raw=real_data / "adi")
    facts = {(s.file, s.label, s.rpm, s.fault) for s in every.files}
    assert facts > {(s.file, s.label, s.rpm, s.fault) for s in found.files}
    assert len(facts) == len(list((real_data / "adi").glob("*.csv")))
    assert all((s.fault == "normal") == ("_GoB_" in s.file) for s in every.files)


def test_real_hit_is_not_taken_for_its_twin(real_data):
    assert len(locate(load_entry("hit"), raw=real_data / "hit").files) == 21
    with pytest.raises(BdxError, match=r"IR2_600\.mat is hit's IR2_600\.mat"):
        locate(load_entry("hit-mfs"), raw=real_data / "hit")


def test_real_mfpt_orders_are_the_published_frequencies(real_data):
    inner, outer = locate(load_entry("mfpt"), raw=real_data / "formats/mfpt").files
    assert (inner.condition, outer.condition) == ("0", "25")
    assert [25 * inner.orders[fault] for fault in ("inner", "outer", "ball")] == pytest.approx(
        [118.875, 81.125, 2 * 63.91], rel=1e-3
    )


def write_seu(path, values):
    preamble = "标题:\t轴承\n" + "".join(f"Parameter {letter}:\tnone\n" for letter in "abcdefghijklm")
    rows = "".join("\t".join(f"{value:.6f}" for value in row) + "\t\n" for row in values)
    path.write_text(f"{preamble}Frequency Limit\t2000\nData\n{rows}", encoding="gb18030")


def write_paderborn(path, values):
    channels = [("force", values[:, 0]), ("vibration_1", values[:, 1])]
    savemat(path, {path.stem: {"Y": np.array(channels, dtype=[("Name", object), ("Data", object)])}})


@pytest.mark.parametrize(
    ("name", "file", "write", "rate"),
    [
        ("hit-mfs", "IR2_600.mat", lambda path, values: savemat(path, {"any": values[:, 1:2]}), 51200),
        ("jnu", "ib600_2.csv", lambda path, values: np.savetxt(path, values[:, 1]), 50000),
        ("seu", "inner_20_0.csv", write_seu, 5120),
        ("paderborn", "N15_M07_F10_KI04_1.mat", write_paderborn, 64000),
    ],
)
def test_files_made_to_a_described_layout_are_read(tmp_path, name, file, write, rate):
    values = np.random.default_rng(0).normal(size=(2000, 8))
    write(tmp_path / file, values)
    (data_file,) = locate(load_entry(name), raw=tmp_path).files
    signal = read(data_file.url, channel=data_file.channel, rate=data_file.rate)
    np.testing.assert_allclose(signal.samples, values[:, 1], atol=1e-6)
    assert (data_file.fault, signal.rate) == ("inner", rate)


@pytest.mark.parametrize(
    ("name", "place", "rate"), [("uestc", "uestc", 20000), ("hit", "hit", 51200), ("mfpt", "formats/mfpt", 48828)]
)
def test_real_files_are_read_with_their_entries(real_data, name, place, rate):
    for data_file in locate(load_entry(name), raw=real_data / place).files:
        signal = read(data_file.url, channel=data_file.channel, rate=data_file.rate)
        assert signal.rate == rate
        assert len(signal.samples) > 100_000
