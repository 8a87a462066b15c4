import json
import re
import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from bdx_prep.cli import main as prep
from bdx_prep.simulate import RATE, simulate_signal
from bdx_train.cli import main as train

GUIDE = Path(__file__).parents[1] / "docs/own-data.md"
FAULTS = ("normal", "inner", "outer")


def test_the_guide_leads_from_csv_files_to_the_right_diagnoses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recordings").mkdir()
    text = GUIDE.read_text()
    names = list(dict.fromkeys(re.findall(r"\w+\.csv", text)))
    for seed, (name, fault) in enumerate(zip(names, FAULTS * 2, strict=True)):
        samples = simulate_signal(fault, rpm=1200 if "1200" in name else 1800, seconds=5, seed=seed)
        table = np.column_stack([np.arange(len(samples)) / RATE, samples])
        np.savetxt(f"recordings/{name}", table, "%.7f", ",", header="time,acceleration", comments="")
    for command in re.findall(r"```sh\n(.*)\n```", text):
        program, *words = shlex.split(command)
        result = CliRunner().invoke({"bdx-prep": prep, "bdx-train": train}[program], words)
        assert result.exit_code == 0, result.output
    assert json.loads(Path("runs/pump/metrics.json").read_text())["accuracy"] is None
    labels = {
        Path(row["file"]).name: row["label"] for row in json.loads(CliRunner().invoke(train, [*words, "--json"]).stdout)
    }
    assert [labels[name] for name in names] == [*FAULTS, *FAULTS]
