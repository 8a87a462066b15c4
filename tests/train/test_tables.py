"""Tables for a paper: intervals, the paired test, the tested seconds and LaTeX."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import bdx_prep
import bdx_train
from bdx_prep.support.tables import read_csv
from bdx_train.cli import main
from bdx_train.report import latex
from bdx_train.report.comparison import compare
from bdx_train.report.paper import as_latex, summary
from bdx_train.report.significance import holm
from bdx_train.report.table import Entry, ResultTable
from bdx_train.runs import RunFolder

AWKWARD = "50%_a&b"
SMALL = ["--steps=2", "--batch=4", "--device=cpu"]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def table_of(run, accuracies, **options):
    """`accuracies` holds (tasks, seeds) for each method."""
    entries = [
        Entry(method, str(task), seed, RunFolder(run.path / f"{method}{task}{seed}", run.config), scores)
        for method, by_task in accuracies.items()
        for (task, seed), accuracy in np.ndenumerate(by_task)
        for scores in [replace(run.metrics, accuracy=float(accuracy))]
    ]
    return ResultTable("Title", entries, **options)


def compile_latex(path):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout
    for complaint in ("Overfull", "Missing character", "Float too large"):
        assert complaint not in result.stdout
    assert path.with_suffix(".pdf").is_file()


def command(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A store of three conditions, in which a class and a condition have the same awkward name."""
    folder = tmp_path_factory.mktemp("awkward")
    rng = np.random.default_rng(0)
    files = []
    for condition in (AWKWARD, "Öl+軸", "c"):
        for label in (AWKWARD, "δ→β"):
            np.save(folder / f"{len(files)}.npy", rng.normal(size=12_000))
            files.append({"file": f"{len(files)}.npy", "label": label, "condition": condition})
    (folder / "datasets.yaml").write_text(json.dumps({"odd": {"raw": ".", "rate": 12_000, "files": files}}))
    return bdx_prep.build("odd", config=folder / "datasets.yaml", transform="cwt", out=folder / "odd.zarr")


def test_intervals_and_tests_are_scipys_with_the_task_as_the_unit(run):
    rng = np.random.default_rng(0)
    scores = {name: rng.uniform(0.5, 0.7, (6, 3)) + gain for name, gain in [("source-only", 0), ("a", 0.1), ("b", 0)]}
    table = table_of(run, scores)
    cell = scores["a"][0]
    assert table.score("accuracy", "a", "0").interval == pytest.approx(
        stats.t.interval(0.95, 2, cell.mean(), stats.sem(cell))
    )
    a, b = (stats.ttest_rel(scores[name].mean(axis=1), scores["source-only"].mean(axis=1)) for name in "ab")
    assert table.unit == "task"
    assert table.differences["a"].interval == pytest.approx(tuple(a.confidence_interval()))
    assert [test.p for test in table.differences.values()] == pytest.approx([2 * a.pvalue, b.pvalue])
    assert table_of(run, scores, baseline="a").differences["source-only"].mean == -table.differences["a"].mean

    repeated = table_of(run, {name: np.tile(by_task, 10) for name, by_task in scores.items()})
    assert repeated.differences["a"].p == pytest.approx(table.differences["a"].p)


def test_with_one_task_the_unit_is_the_seed(run):
    scores = {"source-only": [[0.5, 0.6, 0.55]], "a": [[0.9, 0.8, 1.0]]}
    table = table_of(run, scores, intervals=True)
    assert table.unit == "seed"
    assert table.differences["a"].p == pytest.approx(stats.ttest_rel(*(row for (row,) in scores.values())).pvalue)
    assert table.score("accuracy", "a", "0").interval[1] == 1
    assert table.rows_of("a")[0][1] == "90.00 ± 24.84"


@pytest.mark.parametrize("other", [[[0.6], [0.7]], [[0.5], [0.6]], [[0.9]]])
def test_differences_without_a_spread_prove_nothing(run, other):
    table = table_of(run, {"source-only": [[0.5], [0.6]], "a": other})
    assert table.differences["a"].p is None
    assert summary(table).rows[1][-1] == "cannot tell"


def test_one_run_under_several_tasks_is_evidence_once(run):
    table = table_of(run, {"source-only": [[0.5], [0.6]], "a": [[0.9], [0.8]]})
    again = [replace(entry, task=f"also {entry.task}") for entry in table.entries]
    assert ResultTable("", [*table.entries, *again]).differences == table.differences


def test_a_method_with_images_of_its_own_is_tested_beside_the_others(stores, tmp_path):
    options = {"store": stores("cwt"), "src": 1200, "tgt": 1800, "steps": 2, "device": "cpu", "report": False}
    (table,) = compare(bdx_train.train(name, out=tmp_path / name, **options) for name in ("adapt", "source-only"))
    assert (table.data, list(table.differences)) == ("demo (cwt)", ["adapt"])


def test_holm():
    assert holm([0.04, 0.01, None, 0.03, 0.9]) == pytest.approx([0.12, 0.05, None, 0.12, 1])


def test_a_sweep_holds_out_each_condition_and_states_its_evidence(awkward, tmp_path, in_process):
    words = ["sweep", f"--store={awkward.path}", f"--out={tmp_path}", "--seeds=2", "--always-adapt", *SMALL]
    printed = command(*words, "--hold-out=each", "--grid", "weight=0.1,1", "--baseline=lmmd, weight=1.0")
    rows = {row[""]: row for row in read_csv(tmp_path / "sweep.csv") if row["caption"]}
    assert list(rows) == ["source-only", "lmmd, weight 0.1", "lmmd, weight 1.0"]
    assert (rows["source-only"]["baseline"], rows["source-only"]["units"]) == ("lmmd, weight 1.0", "3")
    runs = bdx_train.find_runs([tmp_path])
    assert {run.config.options.get("weight") for run in runs} == {None, 0.1, 1}
    for settings in (run.config.settings for run in runs):
        assert sorted([*settings.src.split(","), settings.tgt]) == sorted(awkward.conditions)

    test = bdx_train.datasets(awkward, src="c", tgt=AWKWARD).test.indices
    covered = {(awkward.recording[i], awkward.offset[i] + at) for i in test for at in range(awkward.window)}
    seconds = 3 * len(covered) / awkward.rate
    assert len(covered) < len(test) * awkward.window
    assert float(rows["source-only"]["tested_seconds"]) == pytest.approx(seconds, abs=1e-6)

    reported = command("report", tmp_path, "--intervals")
    files = [f"{name}.{suffix}" for name in ("sweep", "comparison") for suffix in ("md", "tex")] + ["comparison.html"]
    for text in (printed, reported, *((tmp_path / name).read_text(encoding="utf-8") for name in files)):
        assert f"{seconds:.1f} independent seconds of 6 recordings" in text
        assert "Protocol blocked" in text
        assert "corrected for 2 comparisons" in text

    (table,) = json.loads(command(*words, f"--pairs={AWKWARD}+c:Öl+軸", "--json"))
    assert table["header"][1] == f"{AWKWARD},c→Öl+軸"
    assert table["totals"]["lmmd"]["unit"] == "seed"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"baseline": "dan"}, "Choose from: source-only; lmmd"),
        ({"hold_out": 9}, "no condition '9'"),
        ({"hold_out": "each", "pairs": [(1, 2)]}, "not both"),
    ],
)
def test_a_mistake_stops_a_sweep_before_any_run(awkward, tmp_path, mistake, message):
    with pytest.raises(bdx_prep.BdxError, match=message):
        bdx_train.sweep(store=awkward, out=tmp_path, **mistake)
    assert not list(tmp_path.iterdir())


@needs_latex
def test_the_latex_compiles_alone_and_inside_a_paper(awkward, tmp_path, in_process):
    table = bdx_train.sweep(store=awkward, out=tmp_path, seeds=1, steps=2, batch=4, device="cpu")
    assert (tmp_path / "sweep.tex").read_text(encoding="utf-8") == as_latex([table])
    assert r" & 50\%\_a\&b & " in as_latex([table])
    compile_latex(tmp_path / "sweep.tex")
    body = r"\input{sweep}\input{sweep}Still here.\typeout{END}"
    paper = rf"\documentclass[twocolumn]{{article}}\usepackage{{graphicx}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    compile_latex(tmp_path / "paper.tex")
    assert "END" in (tmp_path / "paper.log").read_text(errors="replace")


@needs_latex
def test_any_text_stays_text_in_latex(tmp_path):
    characters = "".join(map(chr, [*range(0x250), *range(0x370, 0x460), 0x2028, 0xFEFF])) + "→←↔⇒≤≥≈軸🙂"
    names = [characters[at : at + 12] for at in range(0, len(characters), 12)]
    names += ["[1]", "*", r"\input{absent}", "^^5cstop", "a\n\nb", r"\end{table}"]
    rows = [[name, *["-1.00 ± 0.10"] * 13] for name in names]
    text = latex.document([latex.table(f"{AWKWARD} ] 軸 é ~", ["", *names[-13:]], rows)], names[-6:])
    (tmp_path / "all.tex").write_text(text, encoding="utf-8")
    compile_latex(tmp_path / "all.tex")
