import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from bdx_prep.catalog import loading as catalog
from bdx_prep.cli.listing import list_datasets
from bdx_prep.support.errors import BdxError

PUMP = 'pump:\n  raw: recordings\n  files: "{label}_{condition}.csv"\n'


@pytest.fixture(autouse=True)
def _work_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, name="pump"):
    Path("datasets.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return catalog.load_entry(name)


def test_shipped_entries_are_valid_and_complete():
    entries = catalog.load_entries()
    counts = {name: len(entry.files) for name, entry in entries.items() if entry.downloadable}
    assert counts == {"cwru": 40, "uestc": 80, "hit": 21, "hit-mfs": 21, "jnu": 12, "adi": 70}
    assert set(entries) - set(counts) == {"adi-all", "mfpt", "seu", "paderborn"}
    sums = [item.sha256 for entry in entries.values() for item in entry.files if item.sha256]
    assert len(set(sums)) == len(sums)
    for entry in entries.values():
        assert entry.citation
        assert entry.terms
        assert {item.label for item in entry.files} == set(entry.classes)
        assert {item.condition for item in entry.files} in ({None}, set(entry.conditions))


def test_own_entries_come_before_the_catalogue_and_config_before_the_working_folder(tmp_path):
    assert load(PUMP.replace("pump", "cwru"), "cwru").raw == str(tmp_path / "recordings")
    assert catalog.load_entry("hit").rate == 51200
    (tmp_path / "other").mkdir()
    (tmp_path / "other/x.yaml").write_text(PUMP)
    assert catalog.load_entry("pump", config="other/x.yaml").raw == str(tmp_path / "other/recordings")
    assert catalog.load_entry("cwru", config="other/x.yaml").store_rate == 12000
    with pytest.raises(BdxError, match=r"typo\.yaml is not a file"):
        catalog.load_entry("cwru", config="typo.yaml")


def test_only_the_entry_asked_for_is_validated():
    assert load(PUMP + "fan:\n  nonsense: 1\n").name == "pump"


def test_names_stay_as_typed():
    entry = load(PUMP + "  classes: [007, no, 1.10, null, 1e3]\n  conditions: {20_0: {rpm: 1200}, 12:30: , off: }\n")
    assert entry.classes == ("007", "no", "1.10", "null", "1e3")
    assert entry.conditions == ("20_0", "12:30", "off")


@pytest.mark.parametrize("text", ["25600", "'25600'", "25_600", "2.56e4", "25.6 kHz", "25600Hz", "25600.0"])
def test_rates_as_people_write_them(text):
    assert load(f"{PUMP}  rate: {text}\n").rate == 25600


def test_lengths_in_samples_or_seconds():
    assert load(PUMP).lengths(12000) == (None, None)
    assert load(PUMP + "  window: 0.08 s\n  hop: 500\n").lengths(12000) == (960, 500)
    assert load(PUMP + "  hop: 40ms\n").lengths(25600) == (None, 1024)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "# mine\n---\n" + text.replace("\n", "  \n\n").rstrip(),
        lambda text: text.replace("rate", "Rate").replace("cwt", "CWT"),
        lambda text: text + "  channel:\n",
    ],
)
def test_saved_another_way_is_the_same_entry(save):
    text = PUMP + "  title: Kühlwasser\n  rate: 25600\n  transform: cwt\n"
    assert load(save(text)) == load(text)


def test_an_entry_can_extend_another():
    entry = load(PUMP.replace("pump:", "base: &base") + "  rate: 1000\npump:\n  <<: *base\n  rate: 2000\n")
    assert (entry.rate, entry.files[0].file) == (2000, "{label}_{condition}.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PUMP + "  chanel: x\n", r"datasets.yaml: pump: unknown key 'chanel'; did you mean 'channel'\?"),
        (PUMP + "  rate: 1000\n  rate: 2000\n", "line 5: the key 'rate' stands twice"),
        (PUMP + "  rate: 1000\n  Rate: 2000\n", "'rate' stands twice"),
        (PUMP + PUMP, "line 4: the key 'pump' stands twice"),
        (PUMP + "  rate: 25,600\n", "pump.rate: '25,600' is not a rate"),
        (PUMP + "  rate: 25.600\n", "pump.rate: .*add the unit"),
        (PUMP + "  rpm: 1.200\n", "pump.rpm: .*thousands or a fraction"),
        (PUMP + "  rpm: .nan\n", "pump.rpm"),
        (PUMP + "  window: 0.08\n", "pump.window: .*seconds"),
        (PUMP + "  hop: 0\n", "pump.hop"),
        (PUMP + "  classes: a, b\n", "pump.classes: write a list"),
        (PUMP + "  classes: [a, A]\n", "named twice"),
        (PUMP + "  classes: {a: {fault: gear}}\n", "pump.classes.a.fault: .*'cage', not 'gear'"),
        (PUMP + "  orders: {bpfi: 5.4}\n", "pump.orders: unknown key 'bpfi'; .*inner, outer"),
        (PUMP + "  geometry: {balls: 9, ball_diameter: 40, pitch_diameter: 8}\n", "less than pitch_diameter"),
        (PUMP + "unlabelled: [1800]\n", "'unlabelled' belongs to no data set. Indent"),
        ("pump:\n  raw: x\n", "pump.files: this key is missing"),
        ("pump:\n  files: [a.csv, {file: b.csv, rte: 1}]\n", r"pump.files\[2\]: unknown key 'rte'"),
        ("pump:\n  files: [a.csv, A.csv]\n", "twice"),
        ("pump:\n  files: ../a.csv\n", "leaves the raw folder"),
        (PUMP.replace("{label}", "{class}"), "unknown field"),
        (PUMP.replace('"', ""), "line 3: not valid YAML .* single quotes"),
        (PUMP.replace("  ", "\t"), "indented with tabs"),
        (PUMP.replace(": ", ":\xa0", 1), "no-break spaces"),
        (f"```yaml\n{PUMP}```\n", "Remove the ```"),
        ((PUMP + "  title: Kühl\n").encode("cp1252"), "Save it as UTF-8"),
        ("", "No data set 'pump' in datasets.yaml.*cwru.*bdx-prep init"),
        ("pump: " + "[" * 20 + "]" * 20, "nested more than 16"),
        ("- pump\n", "holds no entries"),
        ("pump: &a {files: [*a]}\n", "aliases loop"),
        pytest.param("pump: " + "[" * 100_000, "nested more than|nesting depth", id="deep"),
    ],
)
def test_a_mistake_names_its_cause(text, message):
    with pytest.raises(BdxError, match=message):
        load(text)


@pytest.mark.parametrize("name", ["list", "../up", "-x"])
def test_names_that_cannot_follow_the_command_are_refused(name):
    with pytest.raises(BdxError, match="cannot be called"):
        load(PUMP.replace("pump", name), name)


def test_list_shows_citations_and_terms():
    load(PUMP)
    text = CliRunner().invoke(list_datasets).stdout
    assert text.startswith("pump\n")
    assert "CC BY-NC-SA 4.0" in text
    (row,) = json.loads(CliRunner().invoke(list_datasets, ["uestc", "--json"]).stdout)
    assert "10.1109/JSEN.2025.3635217" in row["citation"]


def test_aliases_count_across_the_whole_file():
    large = "first: &large\n  files: [" + ", ".join(f"{n}.csv" for n in range(2000)) + "]\n"
    assert len(load(large + "pump: *large\n").files) == 2000
    with pytest.raises(BdxError, match="aliases loop, or expand past 16 MiB"):
        load(large + "".join(f"copy{n}: *large\n" for n in range(3000)), "first")
