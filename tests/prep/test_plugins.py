"""Transforms and readers from outside the package."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import bdx_prep
from bdx_prep import BdxError, Preprocessor, Signal, Transform, open_store, register_reader, register_transform
from bdx_prep.cli import main
from bdx_prep.preview import draw_sheet
from bdx_prep.readers import find_recordings
from bdx_prep.support import parallel, plugins

PLUGIN = """
import numpy as np
import bdx_prep

@bdx_prep.register_transform
def magnitude(windows):
    return np.abs(np.fft.rfft(windows))

def read_vib(path):
    return bdx_prep.Signal(np.fromfile(path, "<f4"), rate=8000, channel="x", unit="g", rpm=1500)

bdx_prep.register_reader(read_vib, suffix=".vib")
"""


@pytest.fixture(autouse=True)
def nothing_added(monkeypatch):
    before = dict(plugins._ADDED)
    plugins._ADDED.clear()
    yield
    plugins._ADDED.clear()
    plugins._ADDED.update(before)


@pytest.fixture
def vib(pump):
    """`pump` in a format that only mine.py reads."""
    for path in Path("raw").iterdir():
        np.load(path).tofile(path.with_suffix(".VIB"))
        path.unlink()
    Path("datasets.yaml").write_text('pump: {raw: raw, files: "{label}_{condition}.vib", window: 256, hop: 100}')
    Path("mine.py").write_text(PLUGIN)
    return pump


class Folded(Transform):
    name = "folded"
    parameters = {"rows": 4}  # noqa: RUF012
    needs = ("rpm",)

    def images(self, windows, lines):
        return (windows * lines[:, :1]).reshape(len(windows), self.parameters["rows"], -1)


@pytest.mark.parametrize("where", ["threads", "processes", "cluster"])
def test_a_file_adds_a_reader_and_a_transform_for_every_kind_of_worker(vib, reference, where, monkeypatch, request):
    bdx_prep.load_plugin("mine.py")
    monkeypatch.setattr(parallel, "_MANY", 2 if where == "processes" else 1000)
    store = vib(
        transform="magnitude",
        workers=2,
        scheduler=(where == "cluster" and request.getfixturevalue("scheduler")) or None,
    )
    every = np.arange(len(store))
    assert (store.image_shape, store.image_dtype, store.verify()) == ((1, 129), "float32", [])
    assert np.array_equal(store.signals(every), reference.signals(every))
    np.testing.assert_allclose(store.images(every)[:, 0], np.abs(np.fft.rfft(store.signals(every))), rtol=1e-5)
    assert (store.recordings[0].unit, store.recordings[0].rpm, store.rate) == ("g", 1500, 8000)


def test_a_store_opens_without_its_plugin_and_never_imports_it(vib):
    Path("mine.py").write_text(PLUGIN + "open('imported', 'w')")
    words = ["pump", "--transform", "magnitude", "--plugin", "mine.py"]
    subprocess.run([sys.executable, "-c", "from bdx_prep.cli import main; main()", *words], check=True)
    Path("imported").unlink()
    store = open_store("data/pump-magnitude.zarr")
    assert store.images([0]).shape == (1, 1, 129)
    assert len(draw_sheet(store).axes[0].lines) == 1
    with pytest.raises(BdxError, match=r"--plugin \S*mine\.py"):
        store.preprocessor.images(store.signals([0]))
    assert not Path("imported").exists()
    bdx_prep.load_plugin("mine.py")
    assert np.array_equal(store.preprocessor.images(store.signals([0])), store.images([0]))


def test_a_class_states_its_parameters_and_needs(vib):
    bdx_prep.load_plugin("mine.py")
    register_transform(Folded)
    store = vib(transform="folded")
    assert store.image_shape == (4, 64)
    np.testing.assert_allclose(store.images([3]).ravel(), store.signals([3])[0] * 1500 / 60 / 8000, rtol=1e-6)
    assert np.array_equal(store.transform.apply(store.signals([3, 400]), store.lines([3, 400])), store.images([3, 400]))
    assert len(draw_sheet(store).axes) == 5  # four panels and a colour bar

    recorded = json.loads(json.dumps(store.preprocessor.to_json()))
    assert Preprocessor.from_json(recorded) == store.preprocessor
    changed = Folded()
    changed.parameters = {"rows": 8}
    register_transform(changed)
    with pytest.raises(BdxError, match="rows 4"):
        Preprocessor.from_json(recorded).transform.require()
    with pytest.raises(BdxError, match="other files or settings"):
        vib(transform="folded")


@pytest.mark.parametrize("edit", [("np.abs(", "2 * np.abs("), ('"<f4"', '">f4"')])
def test_a_store_is_stale_once_its_plugin_is_edited(vib, edit):
    bdx_prep.load_plugin("mine.py")
    assert vib(transform="magnitude").identity == vib(transform="magnitude").identity
    Path("edited.py").write_text(PLUGIN.replace(*edit))
    bdx_prep.load_plugin("edited.py")
    with pytest.raises(BdxError, match="other files or settings"):
        vib(transform="magnitude")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda windows: windows[0], "returned the shape"),
        (lambda windows: np.fft.rfft(windows), "returned complex"),
        (lambda windows: np.where(windows > 2, np.nan, windows), "NaN or infinite"),
        (lambda windows: windows[:, : len(windows)], "where the others have"),
    ],
)
def test_bad_images_stop_a_build(pump, function, message):
    register_transform(function, name="bad")
    with pytest.raises(BdxError, match=message):
        pump(transform="bad")
    assert not Path("data/pump-bad.zarr").exists()


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"name": "cwt"}, "already"),
        ({"name": "../up"}, "cannot be named"),
        ({"name": ""}, "no name"),
        ({"dtype": "float64"}, "dtype"),
        ({"needs": "rpm"}, "needs"),
        ({"parameters": {"bank": np.zeros(2)}}, "cannot record"),
        ({"images": Transform.images}, "no method"),
    ],
)
def test_a_faulty_transform_is_refused_at_once(facts, message):
    with pytest.raises(BdxError, match=message):
        register_transform(type("Faulty", (Folded,), facts))


def test_a_reader_s_channels_are_chosen_like_any_file_s(tmp_path):
    path = tmp_path / "a.xml"
    path.write_text("<?xml?>")
    assert find_recordings([tmp_path]) == []
    noise = np.random.default_rng(0).standard_normal((2, 500))
    register_reader(lambda path: {"x": noise[0], "y": noise[1]}, suffix=".xml")
    assert find_recordings([tmp_path]) == [path]
    assert np.array_equal(bdx_prep.read(path, channel="Y").samples, noise[1])
    with pytest.raises(BdxError, match="2 candidate channels"):
        bdx_prep.read(path)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda path: 1 / 0, "failed on it .ZeroDivisionError"),
        (lambda path: None, "returned NoneType"),
        (lambda path: Signal(np.zeros((2, 9)), 100, "x"), "vector"),
        (lambda path: Signal(np.zeros(9), -1, "x"), "positive"),
    ],
)
def test_a_reader_s_mistake_names_the_file(tmp_path, read, message):
    (tmp_path / "a.vib").touch()
    register_reader(read, suffix=".vib")
    with pytest.raises(BdxError, match=rf"a\.vib: .*{message}"):
        bdx_prep.read(tmp_path / "a.vib")


def test_the_commands_take_a_plugin(vib):
    result = CliRunner().invoke(main, ["inspect", "raw/inner_fast.VIB", "--plugin", "mine.py"])
    assert "8000 Hz, from the reader vib" in result.stdout
    result = CliRunner().invoke(main, ["init", "raw", "--plugin", "mine.py", "--name", "rig", "--config", "new.yaml"])
    assert len(bdx_prep.build("rig", config="new.yaml", transform="magnitude").recordings) == 4, result.output
    for absent in ("absent.py", "no_such_module"):
        result = CliRunner().invoke(main, ["pump", "--plugin", absent])
        assert result.exit_code == 1
        assert absent in result.stderr


def test_the_manual_s_examples_run(vib):
    text = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    *plugin, usage = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    Path("manual.py").write_text("\n".join(plugin))
    Path("datasets.yaml").write_text(Path("datasets.yaml").read_text().replace("hop:", "rpm: 3000, hop:"))
    bdx_prep.load_plugin("manual.py")
    store = vib(transform="harmonics")
    assert draw_sheet(store).axes[0].get_xlim() == (0.5, 20.5)
    names = {"bdx_prep": bdx_prep, "store": store, "samples": np.random.default_rng(0).standard_normal(9000)}
    exec(usage, names)
    assert (names["images"].shape[1:], names["spectrograms"].shape) == ((1, 20), (2, 256, 256))
