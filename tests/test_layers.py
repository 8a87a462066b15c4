"""Imports flow one way. Those inside functions and those for type checking count too."""

import ast
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A part may import only from those before it. A module belongs to the longest name that leads to it.
LAYERS = {
    "pipeline/bdx_prep": [
        "support",
        "bearings",
        "records",
        "readers",
        "dsp",
        "transforms",
        "catalog",
        "store",
        "building",
        "evidence",
        "history",
        "plots",
        "preview",
        "simulate",
        "cli",
    ],
    "train/bdx_train": [
        "settings",
        "fingerprint",
        "evaluation.doubts",
        "data",
        "models",
        "methods",
        "training",
        "evaluation",
        "runs",
        "diagnosis",
        "export",
        "rescoring",
        "run",
        "report",
        "experiments",
        "cli",
    ],
}


def imports(source, package):
    """Yield the full name of everything that a module of `package` imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def modules(folder):
    """Yield each module's full name, with what it imports."""
    for path in sorted(folder.rglob("*.py")):
        parts = path.relative_to(folder.parent).with_suffix("").parts
        yield ".".join(parts), list(imports(path.read_text(encoding="utf-8"), ".".join(parts[:-1])))


def wrong_way(folder, layers):
    """List the imports of a later layer, and the modules that have no layer."""

    def rank(name):
        containing = [layer for layer in layers if f"{name}.".startswith(f"{folder.name}.{layer}.")]
        return layers.index(max(containing, key=len)) if containing else None

    found = []
    for module, imported in modules(folder):
        if module == f"{folder.name}.__init__":
            continue
        if rank(module) is None:
            found.append(f"{module} has no layer")
            continue
        own = [name for name in imported if name.partition(".")[0] == folder.name]
        found += [f"{module} imports {name}" for name in own if rank(name) is None or rank(name) > rank(module)]
    return found


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_flow_one_way(folder):
    assert wrong_way(ROOT / folder, LAYERS[folder]) == []


@pytest.mark.parametrize(
    "source", ["from .high import x", "def f():\n from . import high", "import house.high", "from house import x"]
)
def test_the_check_sees_each_form_of_import(tmp_path, source):
    folder = tmp_path / "house"
    folder.mkdir()
    (folder / "low.py").write_text(source)
    (folder / "high.py").write_text("from .low import y")
    (fault,) = wrong_way(folder, ["low", "high"])
    assert fault.startswith("house.low imports house.")


@cache
def exported(folder):
    """Return the full names of all that a package and its parts list, in `__all__` or in a lazy loader's stub.

    A name counts both where it is listed and where it is defined.
    """
    names = set()
    for path in [*folder.rglob("*.py"), *folder.rglob("__init__.pyi")]:
        parts = path.relative_to(folder.parent).with_suffix("").parts
        package = ".".join(parts[:-1])
        module = package if path.stem == "__init__" else ".".join(parts)
        source = path.read_text(encoding="utf-8")
        origins = {name.rpartition(".")[2]: name for name in imports(source, package)}
        listed = list(origins) if path.suffix == ".pyi" else []
        for node in ast.parse(source).body:
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "__all__":
                listed = ast.literal_eval(node.value)
                names.add(module)
        names |= {f"{module}.{name}" for name in listed} | {origins[name] for name in listed if name in origins}
    return names


def not_exported(user, folder):
    """List what the modules of `user` take from the package in `folder` although it is not exported."""
    names = exported(folder)
    return [
        f"{module} imports {name}"
        for module, imported in modules(user)
        for name in imported
        if name.startswith(f"{folder.name}.") and name not in names
    ]


def test_the_trainer_takes_only_what_the_pipeline_exports():
    assert not_exported(ROOT / "train/bdx_train", ROOT / "pipeline/bdx_prep") == []


@pytest.mark.parametrize(
    ("source", "refused"),
    [
        ("from bdx_prep.support.terminal import log", False),
        ("from bdx_prep.support import log", False),
        ("from bdx_prep.support.terminal import _Stderr", True),
        ("from bdx_prep.store import layout", True),
        ("import bdx_prep.store.shards", True),
    ],
)
def test_the_check_sees_a_name_that_is_not_exported(tmp_path, source, refused):
    (tmp_path / "user.py").write_text(source)
    assert bool(not_exported(tmp_path, ROOT / "pipeline/bdx_prep")) == refused
