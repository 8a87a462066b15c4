import base64
import csv
import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import bdx_train
from bdx_prep import envelope
from bdx_prep.plots.page import percent
from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_prep.support.tables import write_csv
from bdx_prep.support.terminal import Commands
from bdx_train.cli.report import report
from bdx_train.diagnosis.result import Diagnosis
from bdx_train.experiments.tables import Table
from bdx_train.report import diagnosis_page
from bdx_train.report.comparison import compare
from bdx_train.report.figures import draw_confusion, draw_embeddings, save_embeddings, shorten
from bdx_train.report.run_page import write_report
from bdx_train.report.table import Entry
from bdx_train.report.tsne import tsne

AWKWARD = ["<script>", "=1+1", "$x^$", '_"軸受" & co']


class Page(HTMLParser):
    """A page's texts, tags and pictures. Reading one asserts that it runs nothing and fetches nothing."""

    def __init__(self, path):
        super().__init__()
        self.texts, self.links, self.pictures = [], [], {"svg+xml": [], "png": []}
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)
        assert "url(" not in self.text
        assert "@import" not in self.text

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        assert tag not in ("script", "iframe", "object", "embed")
        if tag == "a":
            self.links.append(attrs["href"])
        elif "src" in attrs or "href" in attrs:
            assert attrs.get("src", attrs.get("href")).startswith("data:")
        if tag == "img":
            kind, content = attrs["src"].removeprefix("data:image/").split(";base64,")
            self.pictures[kind].append(io.BytesIO(base64.b64decode(content)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def words(svg):
    return {node.text for node in ElementTree.parse(svg).findall(".//{*}text")}


def command(*arguments):
    return CliRunner().invoke(Commands(commands=[report]), ["report", *map(str, arguments)])


def peak_megabytes(*arguments):
    """Run a command of bdx-train in a process of its own, and return the most memory that it held."""
    script = "from bdx_train.cli import main; main(standalone_mode=False); print(open('/proc/self/status').read())"
    status = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return int(status.stdout.split("VmHWM:")[1].split()[0]) / 1000


def variant(run, path, *, metrics=(), config=(), **settings):
    """A run folder with other settings and scores: all that a comparison reads."""
    changed = json.loads((run.path / "config.json").read_text()) | dict(config)
    changed["settings"] |= settings
    path.mkdir(parents=True)
    (path / "config.json").write_text(json.dumps(changed))
    (path / "metrics.json").write_text(json.dumps(dict(run.metrics) | dict(metrics)))
    return bdx_train.load_run(path)


def with_classes(run, path, classes, *, labelled=True):
    """A run folder with these classes, one step, and images that are not square."""
    count, rng = len(classes), np.random.default_rng(0)
    metrics = {name: [0.5] * (count - 1) + [None] for name in ("recall", "precision", "f1")}
    metrics |= {"classes": classes, "support": [3] * count, "predicted_share": [1 / count] * count}
    metrics |= {"confusion": (2 * np.eye(count, dtype=int) + np.eye(count, k=1, dtype=int)).tolist()}
    metrics |= {} if labelled else {"accuracy": None, "macro_f1": None, "confusion": None}
    made = variant(run, path, metrics=metrics, config={"classes": classes})
    label, domain = np.arange(4 * count) % count, np.repeat([0, 1], 2 * count)
    np.savez(
        path / "samples.npz",
        features=np.eye(count)[label] + rng.normal(0, 0.05, (len(label), count)),
        label=label if labelled else np.where(domain, -1, label),
        domain=domain,
        doubtful_images=rng.integers(0, 256, (1, 28, 36), np.uint8),
        doubtful_rows=[0],
    )
    write_csv(path / "log.csv", ["step", "learning_rate", "cross_entropy"], [[1, 0.1, 0.7]])
    row = ["<img src=x>.csv", 0, classes[0] if labelled else "", classes[1], 0.4]
    write_csv(path / "predictions.csv", ["recording", "offset", "label", "predicted", "confidence"], [row])
    return made


def test_tsne_keeps_clusters_apart_and_repeats_itself():
    labels = np.arange(101) % 4
    features = 8 * np.eye(4, 9)[labels] + np.random.default_rng(0).normal(size=(101, 9))
    points = tsne(features)
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
    assert (labels[nearest] == labels).all()
    assert not np.array_equal(tsne(features[::-1]), points)
    assert np.array_equal(tsne(features), points)


@pytest.mark.parametrize("features", [np.ones((1, 3)), np.ones((5, 3)), np.eye(2, 1), np.eye(2).repeat(50, axis=0)])
def test_tsne_survives_collapsed_features(features):
    points = tsne(features)
    assert points.shape == (len(features), 2)
    assert np.isfinite(points).all()


def test_a_runs_page_needs_no_torch(run, tmp_path):
    script = (
        "import sys, bdx_train; from bdx_train.report.run_page import write_report;"
        "write_report(bdx_train.load_run(sys.argv[1]), sys.argv[2]); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, run.path, tmp_path], check=True)
    page = Page(tmp_path / "report.html")
    assert run.metrics["summary"] in page.texts
    assert " ".join(str(count) for row in run.metrics["confusion"] for count in row if count) in " ".join(
        text for text in page.texts if text.isdecimal()
    )
    assert {"learning_rate", *map(percent, run.metrics["recall"])} <= set(page.texts)
    embedding, losses, heat = map(words, page.pictures["svg+xml"])
    assert {*run.classes, "Frequency (kHz)"} <= heat
    assert {"source", "target", *run.classes} <= embedding
    assert set(run.log()) - losses == {"step", "learning_rate"}
    assert np.array_equal([np.array(Image.open(png)) for png in page.pictures["png"]], run.samples()["doubtful_images"])


def test_names_stay_text_on_the_page_and_in_the_paper_figures(run, tmp_path):
    made = with_classes(run, tmp_path / "run", AWKWARD)
    result = command(made.path)
    files = {path.name: path for path in (made.path / "figures").iterdir()}
    assert set(result.stdout.splitlines()) == {str(made.path / "report.html"), *map(str, files.values())}
    assert len(files) == 9
    assert set(AWKWARD) <= set(Page(made.path / "report.html").texts)
    assert set(AWKWARD) <= words(files["confusion.svg"]) & words(files["embedding.svg"])
    assert b"/Type3" not in files["confusion.pdf"].read_bytes()


def test_an_unlabelled_target_has_no_scores(run, tmp_path):
    page = Page(write_report(with_classes(run, tmp_path / "run", ["good", "bad"], labelled=False)))
    assert not {"Accuracy", "Confusion matrix", "Recall"} & set(page.texts)
    assert page.texts.count("50.0%") == 2
    assert "unlabelled" in words(page.pictures["svg+xml"][0])


def test_many_classes_are_named_in_the_plot(run, tmp_path):
    made = with_classes(run, tmp_path / "run", [f"class {number}" for number in range(50)])
    assert set(made.classes) <= words(Page(write_report(made)).pictures["svg+xml"][0])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_report_on_200_classes_takes_under_1_gb(run, tmp_path):
    made = with_classes(run, tmp_path / "run", [f"a long name for the class {number}" for number in range(200)])
    assert peak_megabytes("report", made.path) < 1000
    assert len(words(made.path / "figures/confusion.svg")) > 200


def test_a_page_tells_nothing_of_the_folders_around_the_run(run, tmp_path):
    text = Page(write_report(run, tmp_path)).text
    assert "cwt.zarr" in text
    assert str(tmp_path.parent) not in text


@pytest.mark.parametrize("name", ["report.html", "figures/losses.svg", "comparison.html", "comparison.csv"])
def test_report_keeps_a_users_file_until_told(run, tmp_path, name):
    made = with_classes(run, tmp_path / "runs/one", ["a", "b"], labelled=False)
    arguments = [made.path.parent if "comparison" in name else made.path, "--out", tmp_path / "paper"]
    mine = tmp_path / "paper" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "--overwrite" in command(*arguments).stderr
    assert mine.read_text() == "mine"
    assert command(*arguments, "--overwrite").exit_code == 0
    assert mine.read_text() != "mine"


@pytest.mark.parametrize("name", ["report.html", "figures"])
def test_report_follows_no_link_in_a_run(run, tmp_path, name):
    made = with_classes(run, tmp_path / "run", ["a", "b"])
    (tmp_path / "elsewhere").mkdir()
    (made.path / name).symlink_to(tmp_path / "elsewhere" / ("page" if name == "report.html" else ""))
    command(made.path)
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_comparison_shows_who_did_not_adapt_and_every_warning(run, tmp_path):
    variant(run, tmp_path / "a", metrics={"doubts": []})
    variant(
        run,
        tmp_path / "b",
        seed=1,
        metrics={"adapted": False, "doubts": [{"kind": "other", "sentence": "It fell back."}]},
    )
    assert "! lmmd (not adapted), 1200 to 1800: It fell back." in command(tmp_path).stdout
    with open(tmp_path / "comparison.csv", encoding="utf-8") as file:
        rows = [(row["method"], row["seeds"], row["warnings"]) for row in csv.DictReader(file)]
    assert rows == [("lmmd", "1", ""), ("lmmd (not adapted)", "1", "It fell back.")]
    assert "It fell back." in Page(tmp_path / "comparison.html").text


def test_a_fitted_run_has_no_target(stores, tmp_path):
    fitted = bdx_train.train("fit", store=stores("cwt"), cond=1200, preset="compact", steps=2, out=tmp_path / "fit")
    page = Page(fitted.path / "report.html")
    assert "fit on demo (cwt), 1200" in page.texts
    assert words(page.pictures["svg+xml"][0]) == set(fitted.classes)


def test_true_classes_are_the_confusion_figures_rows(run, tmp_path):
    axes = draw_confusion(with_classes(run, tmp_path / "run", ["a", "b"])).axes[0]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {(0, 0): "2", (1, 0): "1", (1, 1): "2"}


def test_panels_share_a_colour_for_each_class(run, tmp_path):
    runs = {name: with_classes(run, tmp_path / name, list(name)) for name in ("ab", "ba")}
    one, other = ([line.get_color() for line in axes.lines] for axes in draw_embeddings(runs).axes)
    assert one == other[::-1] != other
    assert {"ab", "ba"} <= words(save_embeddings(runs, tmp_path / "panels.svg"))


def test_a_sweep_gives_the_mean_and_spread_over_seeds(run, tmp_path):
    for seed, accuracy in enumerate([0.7, 0.8, 0.9]):
        variant(run, tmp_path / f"#{seed}", src="=1+1", tgt="<script>", seed=seed, metrics={"accuracy": accuracy})
    (tmp_path / "#0" / "report.html").touch()
    assert "80.0% ± 10.0 (3)" in command(tmp_path).stdout
    with open(tmp_path / "comparison.csv", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert (row["task"], row["seeds"]) == ("'=1+1 to <script>", "3")
    assert [float(row["accuracy_mean"]), float(row["accuracy_sd"])] == pytest.approx([0.8, 0.1])
    page = Page(tmp_path / "comparison.html")
    assert "=1+1 to <script>" in page.texts
    assert page.links == ["%230/report.html"]
    assert json.loads(command(*tmp_path.iterdir(), "--json").stdout)[0]["seeds"] == 3


@pytest.mark.parametrize(
    "change",
    [
        {"protocol": "paper"},
        {"preset": "paper"},
        {"steps": 7},
        {"snr": 0},
        {"fold": 1},
        {"tgt": "900"},
        {"config": {"method": "dan"}},
        {"config": {"recipe": {"smoothing": 0.3}}},
        {"config": {"tgt_store": {"path": "other", "dataset": "demo", "identity": "another"}}},
    ],
)
def test_runs_that_differ_in_more_than_the_seed_are_not_pooled(run, tmp_path, change):
    rows = [row for table in compare([run, variant(run, tmp_path / "b", seed=1, **change)]) for row in table.records()]
    assert [row["seeds"] for row in rows] == [1, 1]
    assert len({tuple(row[key] for key in ("data", "protocol", "preset", "method", "task")) for row in rows}) == 2


def test_fine_tuned_runs_are_pooled_by_their_parents_settings(run, tmp_path):
    parents = [variant(run, tmp_path / f"p{seed}", seed=seed, steps=steps) for seed, steps in enumerate([5, 5, 9])]
    (table,) = compare(variant(run, tmp_path / f"c{n}", seed=n, from_=str(p.path)) for n, p in enumerate(parents))
    assert sorted(row["seeds"] for row in table.records()) == [1, 2]


def test_a_repeated_seed_counts_once(run, tmp_path, caplog):
    (table,) = compare([run, run, variant(run, tmp_path / "again")])
    assert (table.records()[0]["seeds"], table.records()[0]["accuracy_sd"]) == (1, None)
    assert caplog.text.count("is left out") == 1


def test_a_method_that_skipped_a_task_has_no_mean(run, tmp_path):
    scores = [("lmmd", "a", 0.5), ("lmmd", "b", 1.0), ("lmmd", "unlabelled", None), ("dan", "b", 1.0)]
    (table,) = compare(
        variant(run, tmp_path / f"{method}{tgt}", tgt=tgt, config={"method": method}, metrics={"accuracy": accuracy})
        for method, tgt, accuracy in scores
    )
    assert (table.methods, table.grid("accuracy")[-1]) == (["dan", "lmmd"], ["mean", "n/a", "75.0%"])


def test_a_forecast_stands_beside_the_accuracy(run, tmp_path):
    made = variant(run, tmp_path / "a", metrics={"forecast": 0.62})
    variant(run, tmp_path / "b", seed=1, metrics={"forecast": 0.66})
    for name in ("samples.npz", "predictions.csv", "log.csv"):
        shutil.copy(run.path / name, made.path)
    assert "62%" in Page(write_report(made)).texts
    assert "forecasts an accuracy of 62%" in made.metrics.headline
    assert "64.0% ± 2.8 (2)" in command(tmp_path).stdout
    assert "64.0% ± 2.8 (2)" in Page(tmp_path / "comparison.html").text
    assert json.loads(command(tmp_path, "--json").stdout)[0]["forecast_mean"] == pytest.approx(0.64)
    assert "Forecast" not in command(variant(run, tmp_path / "c/c", metrics={"forecast": None}).path.parent).stdout


def test_a_sweeps_table_pools_seeds_and_tells_failed_from_unlabelled(run):
    def entry(method, task, seed, accuracy, forecast=None):
        return Entry(method, task, seed, run, replace(run.metrics, accuracy=accuracy, forecast=forecast))

    scores = [("a", 0, 0.6), ("a", 1, 0.8), ("b", 0, 1.0), ("b", 1, 0.9), ("c", 0, None)]
    entries = [entry("one", *score, forecast=0.5) for score in scores]
    entries += [entry("two", "a", 0, 0.5), Entry("two", "b", 0)]
    assert Table("", entries, "sweep", {}, {"two": [77]}).rows == [
        ["one", "70.00 ± 14.14", "95.00 ± 7.07", "unlabelled", "82.50 ± 3.54"],
        ["one, forecast", "50.00 ± 0.00", "50.00 ± 0.00", "50.00", "50.00"],
        ["two", "50.00", "failed", "", "failed"],
        ["two, published", "", "", "", "77"],
    ]


def test_a_folder_without_runs_is_one_message(tmp_path):
    result = command(tmp_path)
    assert (result.exit_code, "is not a run folder" in result.stderr) == (1, True)


@pytest.fixture(scope="module")
def diagnosis():
    samples = simulate_signal("outer", rpm=1200, seconds=2)
    return Diagnosis(
        "<script>.csv",
        **{"label": "$x^$", "closest": "$x^$", "confidence": 0.9, "agreement": 0.75, "familiar": True},
        **{"classes": AWKWARD, "rate": 12000, "seconds": 2, "verdict": "contradicts"},
        offsets=np.arange(4) * 500,
        probabilities=np.eye(4)[[0, 2, 2, 2]],
        novelties=np.array([2, 0.5, 0.5, 0.5]),
        waveform=samples[::6],
        image=np.zeros((8, 8), np.uint8),
        evidence=envelope(samples, rate=12000, rpm=1200, orders=ORDERS),
    )


def test_charts_show_the_windows_and_mark_the_fault_lines(diagnosis, run):
    waveform, image, over_time, spectrum = (f.axes[0] for f in diagnosis_page.draw_charts(diagnosis, run).values())
    assert (waveform.get_xlim(), image.get_ylabel()) == ((0, 2), "Frequency (kHz)")
    probabilities, unfamiliar = (drawn.get_array() for drawn in over_time.images)
    assert (probabilities.argmax(axis=0).tolist(), unfamiliar.tolist()) == ([0, 2, 2, 2], [[1, 0, 0, 0]])
    found = max(spectrum.collections, key=lambda lines: lines.get_linewidth()[0])
    assert found.get_label() == "BPFO"
    assert [line[0, 0] / ORDERS["outer"] for line in found.get_segments()[:3]] == pytest.approx([1, 2, 3], rel=0.015)


def test_the_diagnosis_page_tells_a_diagnosis_from_doubt_and_error(diagnosis, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnosis_page, "MOST_DRAWN", 2)
    short = envelope(np.ones(100), rate=12000, rpm=1200, orders=ORDERS)
    unknown = replace(diagnosis, label=None, confidence=None, familiar=False, verdict=None, closest="a guess")
    diagnoses = [Diagnosis("bad.mat", error="It is empty."), diagnosis, replace(unknown, evidence=short), unknown]
    page = Page(diagnosis_page.write_diagnosis_report(diagnoses, tmp_path / "page.html"))
    assert {"<script>.csv", "$x^$", "It is empty.", "contradicts: outer lines", "Unfamiliar."} <= set(page.texts)
    assert short.note in page.text
    assert "a guess" not in page.text
    assert (page.links, len(page.pictures["svg+xml"])) == (["#r1", "#r2"], 4 + 3)
    assert "Only the first 2 recordings are drawn" in page.text
    assert set(AWKWARD) <= words(page.pictures["svg+xml"][2])


def test_only_a_perfect_score_reads_100():
    assert [percent(share) for share in (1, 0.99996, 0.5, 0, None)] == ["100.0%", "99.9%", "50.0%", "0.0%", "n/a"]


def test_shorten_averages_neighbours():
    assert shorten(np.arange(6), 2).tolist() == [1, 4]
    assert shorten(np.eye(2, dtype=bool), 5).tolist() == [[1, 0], [0, 1]]
