"""Time a diagnosis against real time, and the whole command against importing torch.

    python benchmarks/predict.py [RUN] [--repeats 5]

The recording is 10 s of simulated signal at 12 kHz in a MATLAB file, and its envelope evidence is included. Without
RUN, a compact run is trained on the simulated rig first.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.io import savemat

import bdx_prep
import bdx_train
from bdx_prep.simulate import RATE, simulate_rig, simulate_signal

SECONDS, RPM = 10, 1800


def clocks() -> np.ndarray:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])


def measure(job: Callable[[], object]) -> np.ndarray:
    before = clocks()
    job()
    return clocks() - before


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
        command = [Path(sys.executable).with_name("bdx-train"), "predict", run.path, file, "--rpm", str(RPM)]
        jobs: dict[str, Callable[[], object]] = {
            "loaded": lambda: run.predict(file, rpm=RPM),
            "command": lambda: subprocess.check_output(command),
            "import torch": lambda: subprocess.check_output([sys.executable, "-c", "import torch"]),
        }
        rounds = [[measure(job) for job in jobs.values()] for _ in range(options.repeats + 1)]
    loaded, whole, torch = best = np.min(rounds[1:], axis=0)  # the first round loads and compiles
    print(f"{f'best of {options.repeats}':28}{'wall':>8}{'CPU':>8}")
    for name, (wall, cpu) in zip(jobs, best, strict=True):
        print(f"{name + ', s':28}{wall:8.3f}{cpu:8.3f}")
    for name, (wall, cpu) in {"real time / loaded": SECONDS / loaded, "command / import torch": whole / torch}.items():
        print(f"{name:28}{wall:8.2f}{cpu:8.2f}")


if __name__ == "__main__":
    main()
