"""Time bdx beside its peers, and write the table of docs/speed.md. Use a quiet Linux machine."""

import argparse
import compileall
import os
import re
import tempfile
from importlib import import_module
from pathlib import Path

from harness import table

GROUPS = ("transforms", "envelopes", "build", "small_files", "batches", "commands", "training", "predict")
PAGE = Path(__file__).parents[1] / "docs/speed.md"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"default: {' '.join(GROUPS)}")
    parser.add_argument("--raw", type=Path, help="the CWRU files, beside any other data; default: $BDX_TEST_DATA/cwru")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    arguments = parser.parse_args()
    raw = (arguments.raw or Path(os.environ.get("BDX_TEST_DATA", ""), "cwru")).resolve()
    if not raw.is_dir():
        parser.error("give the folder of the CWRU files with --raw")
    unknown = set(arguments.groups) - set(GROUPS)
    if unknown:
        parser.error(f"unknown group {min(unknown)}; choose from: {' '.join(GROUPS)}")
    for sources in ("pipeline", "train"):  # as pip does for an installed package, the peers among them
        compileall.compile_dir(PAGE.parents[1] / sources, quiet=1)
    page = PAGE.read_text("utf-8")
    for group in arguments.groups or GROUPS:
        with tempfile.TemporaryDirectory() as scratch:
            rows = import_module(group).rows(raw, Path(scratch), not arguments.small)
        if not rows:
            continue
        text = table(rows)
        print(text, flush=True)
        head, tail = re.split(rf"(?<=<!-- {group} -->\n)(?:\|.*\n)*", page)
        page = head + text + tail
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
