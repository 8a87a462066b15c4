"""Score `bdx-prep envelope` on five rigs from a wrong speed, and write the tables of docs/envelope.md.

The folder of recordings holds cwru/, hit/, adi/, ims2/ and MFPT's files in mfpt/ or formats/mfpt/.
"""

import argparse
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from sklearn.metrics import roc_auc_score

from bdx_prep.bearings import fault_orders
from bdx_prep.dsp.shaft import RPM_TOLERANCE
from bdx_prep.evidence import Evidence, envelope
from bdx_prep.evidence.combs import Thresholds
from bdx_prep.evidence.examine import strongest
from bdx_prep.evidence.judgement import judge
from bdx_prep.evidence.survey import followed, sensors_of, survey
from bdx_prep.readers import read, read_channels
from bdx_prep.support.tables import markdown

PAGE = Path(__file__).parents[1] / "docs/envelope.md"
TABLES = ("defaults", "ims", "ramps", "left-out")
RIGS = ("CWRU", "HIT", "MFPT", "ADI", "IMS")
RACES = ("inner", "outer")
SPEED_ERROR = 0.03
RAMP = 0.25
COMB_CHOICES = list(itertools.product((-24, -22.5, -21, -19.5, -18), (0, 1.5, 3), (0, 6)))
ECHO_CHOICES = (14, 16, 18, 20)
WORTH = (1, -2, -2, 0.5)  # of each share that `outcomes` counts

SKF_6205 = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.3983}
ADI_BEARING = {"inner": 4.9484, "outer": 3.0516, "ball": 3.9805, "cage": 0.3814}
CWRU_FILES = {"normal": [97], "inner": [105, 169, 209], "ball": [118, 185, 222], "outer": [130, 197, 234]}
CWRU_RPM = (1797, 1772, 1750, 1730)
# Only the end of IMS test 2 is the publisher's label. The RMS of bearing 1 begins to rise between these two times.
IMS_SOUND_UNTIL = "2004.02.15.18"
IMS_FAULTY_FROM = "2004.02.16.06"
IMS_STOPPED_FROM = "2004.02.19.06.1"


@dataclass(frozen=True, eq=False)
class Case:
    rig: str
    truth: str  # "normal" or a fault
    channels: np.ndarray
    rate: float
    rpm: float
    orders: Mapping[str, float]
    names: Sequence[str] = ("0",)


Answers = list[tuple[Case, Evidence]]


def cases(folder: Path) -> Iterator[Case]:
    def one(path: Path, channel: str | None = None) -> np.ndarray:
        return read(path, channel=channel).samples[None].astype(np.float32)

    def every(path: Path) -> np.ndarray:
        return np.array([signal.samples for signal in read_channels(path)[0]], np.float32)

    for truth, firsts in CWRU_FILES.items():
        for first, (load, rpm) in itertools.product(firsts, enumerate(CWRU_RPM)):
            drive_end = one(folder / f"cwru/{first + load}.mat", "*_DE_time")
            yield Case("CWRU", truth, drive_end, 48_000 if truth == "normal" else 12_000, rpm, SKF_6205)
    for path in sorted(folder.glob("hit/*.mat")):
        truth = {"N": "normal", "I": "inner", "O": "outer"}[path.name[0]]
        yield Case("HIT", truth, one(path), 51_200, int(path.stem.split("_")[1]), SKF_6205)
    bearing = fault_orders(balls=8, ball_diameter=0.235, pitch_diameter=1.245)
    for path in sorted(folder.glob("mfpt/*.mat")) or sorted(folder.glob("formats/mfpt/*.mat")):
        truth = {"b": "normal", "I": "inner", "O": "outer"}[path.name[0]]
        yield Case("MFPT", truth, one(path, "gs"), read(path, channel="gs").known_rate(), 1500, bearing)
    for path in sorted(folder.glob("adi/*.csv")):
        truth = {"oB": "normal", "IR": "inner", "OR": "outer", "BF": "ball"}[path.name[6:8]]
        yield Case("ADI", truth, every(path), 20_000, int(path.name[:4]), ADI_BEARING, "xyz")
    bearing = fault_orders(balls=16, ball_diameter=0.331, pitch_diameter=2.815, contact_angle=15.17)
    for path in sorted(folder.glob("ims2/2004*")):
        is_sound = path.name < IMS_SOUND_UNTIL
        if is_sound or IMS_FAULTY_FROM <= path.name < IMS_STOPPED_FROM:
            yield Case("IMS", "normal" if is_sound else "outer", every(path), 20_000, 2000, bearing, "1234")


def examine(case: Case, rpm: float, **changes: object) -> Evidence:
    given = {"samples": case.channels, "rate": case.rate, "rpm": rpm, "orders": case.orders, "names": case.names}
    return envelope(**given | changes)


def outcomes(answers: Answers) -> np.ndarray:
    """Count race faults named, wrong faults, alarms and ball faults named: each as (hits, recordings)."""
    named = [found.fault == case.truth for case, found in answers if case.truth in RACES]
    wrong = [bool(set(found.faults) - {case.truth}) for case, found in answers if case.truth != "normal"]
    alarms = [bool(found.faults or found.combs) for case, found in answers if case.truth == "normal"]
    balls = [found.fault == "ball" for case, found in answers if case.truth == "ball"]
    return np.array([(sum(marks), len(marks)) for marks in (named, wrong, alarms, balls)])


def share(hits: int, count: int) -> str:
    return f"{hits / count:.1%} ({hits} of {count})" if count else ""


def ball_auroc(answers: Answers) -> str:
    """How well the ball's score parts ball faults from all other recordings."""
    is_ball = [case.truth == "ball" for case, _ in answers]
    scores = [found.scores.get("ball", -30) for _, found in answers]
    return f"{roc_auc_score(is_ball, scores):.2f}" if any(is_ball) else ""


def of_rig(answers: Answers, rig: str) -> Answers:
    return [(case, found) for case, found in answers if case.rig == rig]


def rig_table(answers: Answers, chosen: Mapping[str, Thresholds] | None = None) -> str:
    rows = []
    for name, own in [*((rig, of_rig(answers, rig)) for rig in RIGS), ("All", answers)]:
        rows.append([name, *(share(*counts) for counts in outcomes(own)), ball_auroc(own)])
    rows.append(["Mean of the rigs", *(f"{mean:.1%}" for mean in mean_shares(answers, RIGS)), ""])
    header = ["Rig", "Race faults named", "Wrong fault", "Alarm on healthy", "Ball faults named", "Ball AUROC"]
    if chosen:
        header.append("Chosen on the others (dB)")
        for row in rows:
            row.append(", ".join(f"{db:g}" for db in vars(chosen[row[0]]).values()) if row[0] in chosen else "")
    return markdown(header, rows)


def mean_shares(answers: Answers, rigs: Iterable[str]) -> np.ndarray:
    """Give every rig the same weight: IMS has the most recordings, but only one faulty bearing."""
    counts = np.array([outcomes(of_rig(answers, rig)) for rig in rigs])
    return (counts[..., 0] / np.maximum(counts[..., 1], 1)).sum(axis=0) / (counts[..., 1] > 0).sum(axis=0)


def left_out(trials: Sequence[tuple[Case, float]]) -> str:
    """Judge each rig with the thresholds that do best on the other four: those of the combs, then the bursts'."""
    surveys = []
    for case, rpm in trials:
        steady = survey(case.channels, rate=case.rate, rpm=rpm, orders=case.orders, tolerance=RPM_TOLERANCE / 100)
        surveys.append((case, followed(steady, case.channels, rate=case.rate, orders=case.orders)))

    @cache
    def answers(thresholds: Thresholds) -> Answers:
        judged = []
        for case, surveyed in surveys:
            sensors = sensors_of(case.names)
            found = strongest([judge(surveyed, axes, orders=case.orders, thresholds=thresholds) for axes in sensors])
            judged.append((case, Evidence(found.rpm, scores=found.scores, combs=found.combs)))
        return judged

    def best(choices: Sequence[Thresholds], rigs: Sequence[str]) -> Thresholds:
        merits = np.array([mean_shares(answers(choice), rigs) @ WORTH for choice in choices])
        tied = np.flatnonzero(merits > merits.max() - 1e-9)
        return choices[tied[len(tied) // 2]]

    chosen = {}
    for rig in RIGS:
        others = [other for other in RIGS if other != rig]
        of_combs = best([Thresholds(*values, echo_db=np.inf) for values in COMB_CHOICES], others)
        chosen[rig] = best([replace(of_combs, echo_db=db) for db in ECHO_CHOICES], others)
    return rig_table([answer for rig in RIGS for answer in of_rig(answers(chosen[rig]), rig)], chosen)


def ramps(trials: Sequence[tuple[Case, float]], rng: np.random.Generator) -> str:
    """Play each race fault back at an evenly changing speed. The ramps are made, and move the resonances too."""
    ways = ("Unwarped", "With a channel of rpm", "With one tacho pulse a turn", "With no speed channel")
    answers: dict[str, Answers] = {way: [] for way in ways}
    for case, rpm in trials:
        length = case.channels.shape[1]
        pace = 1 + RAMP * rng.choice([-1, 1]) * rng.uniform(0.2, 1) * np.linspace(-0.5, 0.5, length)
        played = np.cumsum(pace) - pace[0]
        fine = soxr.resample(np.ascontiguousarray(case.channels.T), 1, 8).T
        warped = np.array([np.interp(8 * played, np.arange(len(row)), row) for row in fine], np.float32)
        tacho = 5.0 * (played / case.rate * case.rpm / 60 % 1 < 0.1)
        changes = ({"samples": warped, "speed": speed} for speed in (pace * case.rpm, tacho, None))
        for way, change in zip(ways, [{}, *changes], strict=True):
            answers[way].append((case, examine(case, rpm, **change)))
    rows = []
    for way, found in answers.items():
        by_rig = ("{} of {}".format(*outcomes(of_rig(found, rig))[0]) for rig in RIGS)
        rows.append([way, *by_rig, share(*outcomes(found)[0]), str(outcomes(found)[1, 0])])
    return markdown(["Race faults named", *RIGS, "All", "Wrong fault"], rows)


def ims_bearing_1(recordings: Sequence[Case]) -> str:
    faulty = [case for case in recordings if (case.rig, case.truth) == ("IMS", "outer")]
    alone = [examine(case, case.rpm, samples=case.channels[0], names=None).finding == "outer" for case in faulty]
    found = [examine(case, case.rpm) for case in faulty]
    among = [(evidence.fault, evidence.channel) == ("outer", "1") for evidence in found]
    rows = [["Bearing 1's channel alone", share(sum(alone), len(alone))]]
    rows.append(["All four, and strongest at bearing 1", share(sum(among), len(among))])
    return markdown(["IMS at 20,000 Hz and 2000 rpm", "Named outer"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("BDX_TEST_DATA"))
    parser.add_argument("--draws", type=int, default=3, help="wrong speeds for each recording")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, help="left-out takes the longest")
    arguments = parser.parse_args()
    if not arguments.folder:
        parser.error("give the folder of recordings, or set BDX_TEST_DATA")
    rng = np.random.default_rng(arguments.seed)
    recordings = list(cases(arguments.folder))
    trials = [(case, case.rpm * (1 + rng.uniform(-1, 1) * SPEED_ERROR)) for case in arguments.draws * recordings]
    races = [trial for trial in trials[: len(recordings)] if trial[0].truth in RACES]
    makers = {
        "defaults": lambda: rig_table([(case, examine(case, rpm)) for case, rpm in trials]),
        "ims": lambda: ims_bearing_1(recordings),
        "ramps": lambda: ramps(races, rng),
        "left-out": lambda: left_out(trials),
    }
    for name in arguments.tables:
        table = makers[name]()
        print(f"{name}\n\n{table}", flush=True)
        head, tail = re.split(rf"(?<=<!-- {name} -->\n)(?:\|.*\n)*", PAGE.read_text("utf-8"))
        PAGE.write_text(head + table + tail, "utf-8")


if __name__ == "__main__":
    main()
