import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

ROOT = Path(__file__).parents[1]


def imported_by(code):
    program = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr.split()
    )


@pytest.mark.parametrize("package", ["bdx_prep", "bdx_train"])
def test_help_loads_nothing_heavy(package):
    loaded = imported_by(f"from {package}.cli import main; main(['--help'], standalone_mode=False)")
    assert "click" in loaded
    assert not loaded & {"numpy", "torch", "pydantic", "rich"}
    assert not [name for name in loaded if name.startswith(f"{package}.cli.")]


@pytest.mark.parametrize("package", ["bdx_prep", "bdx_train"])
def test_every_listed_command_loads(package):
    main = import_module(f"{package}.cli").main
    for name in main.list_commands(main.context_class(main)):
        result = CliRunner().invoke(main, [name, "--help"], catch_exceptions=False)
        assert result.stdout.startswith(f"Usage: main {name} ")
        assert result.stdout.count("\n  --plugin ") == (name not in ("list", "verify"))


@pytest.mark.parametrize(
    ("package", "words"),
    [("bdx_prep", "cwru --hop 0"), ("bdx_train", "lmmd --src 0"), ("bdx_train", "fit --cond 0 --steps 0")],
)
def test_a_usage_error_loads_nothing_heavy(package, words):
    call = f"result = CliRunner().invoke(main, {words!r}); assert 'Error: ' in result.output"
    assert "numpy" not in imported_by(f"from click.testing import CliRunner; from {package}.cli import main; {call}")


def test_the_pipeline_needs_no_trainer_and_no_oracle():
    loaded = imported_by("import bdx_prep; [getattr(bdx_prep, name) for name in bdx_prep.__all__]")
    assert "numba" in loaded
    assert not loaded & {"torch", "bdx_train", "pyts"}


def test_only_the_store_imports_zarr():
    files = [path for folder in ("pipeline", "train") for path in (ROOT / folder).rglob("*.py")]
    assert {path.parent.name for path in files if "import zarr" in path.read_text()} == {"store"}
