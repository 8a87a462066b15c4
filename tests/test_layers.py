"""Imports flow one way. Those inside functions and those for type checking count too."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A part may import only from those before it. A module belongs to the longest name that leads to it.
LAYERS = {
    "train/bdx_train": [
        "settings",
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
