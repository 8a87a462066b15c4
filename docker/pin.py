"""Pin the images' packages to the versions installed here. Run it on Linux, with Python 3.11, once the tests pass."""

import tomllib
from importlib.metadata import requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HERE = Path(__file__).parent


def closure(texts: list[str]) -> set[str]:
    """Return the names of these requirements and of all that they need."""
    waiting, seen = [Requirement(text) for text in texts], set()
    while waiting:
        wanted = waiting.pop()
        for name, extra in {(canonicalize_name(wanted.name), extra) for extra in ("", *wanted.extras)} - seen:
            seen.add((name, extra))
            needs = map(Requirement, requires(name) or [])
            waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


if __name__ == "__main__":
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    pipeline = closure(project["dependencies"] + extras["cluster"] + extras["formats"])
    for target, names in {"pipeline": pipeline, "trainer": closure(extras["train"]) - pipeline}.items():
        pins = "".join(f"{name}=={version(name)}\n" for name in sorted(names))
        (HERE / f"requirements-{target}.txt").write_text(f"# Written by docker/pin.py.\n{pins}")
