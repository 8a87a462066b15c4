"""The figures of docs/trend.md: alarms on real and simulated lives, and the cost of a first and a repeated run."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import bdx_prep
from bdx_prep.history.indicators import measure
from bdx_prep.history.series import Series
from bdx_prep.history.watch import follow_channels
from bdx_prep.simulate import RATE, simulate_snapshots
from bdx_prep.support.tables import markdown

IMS_OPTIONS = ["--rate", "20000", "--rpm", "2000", "--geometry", "16,0.331,2.815,15.17"]
IMS_ORDERS = bdx_prep.fault_orders(balls=16, ball_diameter=0.331, pitch_diameter=2.815, contact_angle=15.17)
# The command, which then prints its peak memory in kB. VmHWM, unlike getrusage, does not inherit the parent's.
COMMAND = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from bdx_prep.cli import main
main()
"""


def first_alarms(indicators: np.ndarray) -> list[tuple[int, bool]]:
    """Return where each alarmed channel was first raised, and whether that alarm stands to the end."""
    channels = follow_channels(Series(channels=tuple(map(str, range(indicators.shape[1]))), indicators=indicators))
    firsts = [channel.course.episodes[0] for channel in channels if channel.course.episodes]
    return sorted((episode.raised, episode.cleared is None) for episode in firsts)


def real(data: Path) -> None:
    lives = {
        "IMS test 2": bdx_prep.trend(data / "ims2", rate=20_000, rpm=2000, orders=IMS_ORDERS),
        "FEMTO Bearing1_1": bdx_prep.trend(data / "femto"),
    }
    rows = []
    for name, life in lives.items():
        print(f"{name}: {life.verdict}")
        count = len(life.series.files)
        cuts = {
            "as it is": [np.arange(count)],
            "every 2nd or 3rd": [np.arange(start, count, step) for step in (2, 3) for start in range(step)],
            "begun 1 to 40 later": [np.arange(start, count) for start in range(1, 41)],
        }
        for cut, choices in cuts.items():
            found = [(places, first_alarms(life.series.indicators[places])) for places in choices]
            raised = [places[alarms[0][0]] for places, alarms in found if alarms]
            standing = sum(alarms[0][1] for _, alarms in found if alarms)
            span = [f"{life.series.when(place)} ({place / count:.0%})" for place in (min(raised), max(raised))]
            rows.append([name, cut, f"{standing} of {len(choices)}", *span])
    print(markdown(["Life", "Snapshots", "Alarm stands", "Earliest", "Latest"], rows))


def simulated(lives: int) -> None:
    def alarms(fault: str, count: int, seed: int) -> list[tuple[int, bool]]:
        snapshots = simulate_snapshots(fault, count=count, seconds=0.25, seed=seed)
        return first_alarms(np.array([measure(snapshot, rate=RATE) for snapshot in snapshots]))

    rows = []
    for fault in ("outer", "inner", "ball"):
        found = [alarms(fault, 120, seed) for seed in range(lives // 10)]
        shares = [first[0][0] / 120 for first in found if first]
        rows.append([fault, len(found), 120, len(shares), f"{min(shares):.0%} to {max(shares):.0%}"])
    alarmed = [seed for seed in range(lives) if alarms("normal", 1000, seed)]
    rows.append(["none", lives, 1000, len(alarmed), f"seeds {alarmed}" if alarmed else ""])
    print(markdown(["Fault", "Lives", "Snapshots", "With an alarm", "Raised at"], rows))


def command(folder: Path, *options: str) -> np.ndarray:
    """Return the command's wall time, its CPU time, and its peak memory in MB."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", COMMAND, "trend", folder, *options], capture_output=True, text=True)
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return np.array([wall, cpu, int(done.stdout.split()[-1]) / 1024])


def row(work: str, cost: np.ndarray) -> list[str]:
    return [work, f"{cost[0]:.2f}", f"{cost[1]:.2f}", f"{cost[2]:.0f}" if len(cost) > 2 else ""]


def first_run(data: Path, scratch: Path) -> None:
    def fresh(folder: Path) -> np.ndarray:
        shutil.rmtree(os.environ["BDX_CACHE"], ignore_errors=True)
        return command(folder, *IMS_OPTIONS)

    def polars() -> list[float]:
        wall = time.perf_counter()
        cpu = time.process_time()
        for file in files:
            pl.read_csv(file, separator="\t", has_header=False)
        return [time.perf_counter() - wall, time.process_time() - cpu]

    files = sorted((data / "ims2").iterdir())
    (scratch / "one").mkdir()
    shutil.copy(files[0], scratch / "one")
    rounds = [(polars(), fresh(scratch / "one"), fresh(data / "ims2")) for _ in range(5)]
    peer, start_up, whole = (np.median(costs, axis=0) for costs in zip(*rounds, strict=True))
    rows = [row(f"polars, {len(files)} IMS files", peer), row("trend, one", start_up), row("trend, all", whole)]
    rows.append(row("(all - one) / polars", (whole - start_up)[:2] / peer))
    print(markdown(["First run", "Wall (s)", "CPU (s)", "Peak memory (MB)"], rows))


def repeat(scratch: Path) -> None:
    def write(folder: Path, number: int) -> None:
        taken = np.datetime64("2025-01-01T00:00") + 10 * number
        np.save(folder / f"{str(taken).replace(':', '')}.npy", snapshots[number % len(snapshots)].T)

    snapshots = list(simulate_snapshots("normal", count=500, seconds=0.1, reach=(1, 1, 1, 1)))
    costs = []
    for count in (1, 10_000):
        folder = scratch / str(count)
        folder.mkdir()
        for number in range(count):
            write(folder, number)
        command(folder, "--rate", str(RATE))
        tries = []
        for number in range(count, count + 3):
            write(folder, number)
            tries.append(command(folder, "--rate", str(RATE)))
        costs.append(np.min(tries, axis=0))
    rows = [row("to 1", costs[0]), row("to 10,000", costs[1]), row("ratio", (costs[1] / costs[0])[:2])]
    print(markdown(["Adding a file of four channels", "Wall (s)", "CPU (s)", "Peak memory (MB)"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["real", "simulated", "first-run", "repeat"])
    parser.add_argument("--data", type=Path, default=os.environ.get("BDX_TEST_DATA"), help="holds ims2/ and femto/")
    parser.add_argument("--lives", type=int, default=200, help="healthy simulated lives")
    arguments = parser.parse_args()
    if arguments.case in ("real", "first-run") and not arguments.data:
        parser.error("give the folder that holds ims2/ and femto/ with --data")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BDX_CACHE"] = str(Path(scratch, "cache"))
        cases = {
            "real": lambda: real(arguments.data),
            "simulated": lambda: simulated(arguments.lives),
            "first-run": lambda: first_run(arguments.data, Path(scratch)),
            "repeat": lambda: repeat(Path(scratch)),
        }
        cases[arguments.case]()


if __name__ == "__main__":
    main()
