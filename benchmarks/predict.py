"""Time a diagnosis against real time, and the whole command against importing torch.

    python benchmarks/predict.py [RUN] [--repeats 5]

The recording is 10 s of simulated signal at 12 kHz in a MATLAB file, and its envelope evidence is included. Without
RUN, a compact run is trained on the simulated rig first.
"""

import argparse
import tempfile
from pathlib import Path

from harness import Row, best, process, table
from scipy.io import savemat

import bdx_prep
import bdx_train
from bdx_prep.simulate import RATE, simulate_rig, simulate_signal

SECONDS, RPM = 10, 1800


def compact_run(folder: Path) -> Path:
    store = bdx_prep.build("demo", config=simulate_rig(folder, seconds=4), out=folder / "demo.zarr")
    options = {"src": 1200, "tgt": 1800, "steps": 50, "preset": "compact", "report": False}
    return bdx_train.train("lmmd", store=store.path, out=folder / "run", **options).path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", nargs="?")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run, file = bdx_train.load_run(options.run or compact_run(Path(folder))), Path(folder, "new.mat")
        savemat(file, {"acceleration": simulate_signal("inner", rpm=RPM, seconds=SECONDS, seed=1), "fs": float(RATE)})
        run.predict(file, rpm=RPM)  # loads the model and the kernels
        loaded = best(lambda: run.predict(file, rpm=RPM), repeats=options.repeats)
        whole, _ = process("bdx-train", "predict", run.path, file, "--rpm", RPM, repeats=options.repeats)
        torch, _ = process("python", "-c", "import torch", repeats=options.repeats)
    rows = [
        Row(f"Diagnose {SECONDS} s of signal, once loaded", "real time", loaded, SECONDS),
        Row("The whole predict command", "importing torch", whole, torch),
    ]
    print(table(rows))


if __name__ == "__main__":
    main()
