"""The public functions on arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..bearings import Bearing, check_rpm
from ..dsp.quality import Quality, check_signal
from ..dsp.rotation import Rotation, read_rotation
from ..dsp.shaft import RPM_TOLERANCE
from ..support.errors import BdxError
from .judgement import judge
from .result import Evidence
from .survey import MOST_TOLERANCE, followed, sensors_of, survey, unfit

MOST_CHANNELS = 256


def envelope(
    samples: ArrayLike,
    *,
    rate: float,
    rpm: float | None = None,
    orders: Mapping[str, float] | None = None,
    rpm_tolerance: float = RPM_TOLERANCE,
    names: Sequence[str] | None = None,
    speed: ArrayLike | None = None,
    pulses_per_turn: float | None = None,
    steady: bool = False,
) -> Evidence:
    """Look for a bearing's fault lines, and for any other repeated impacts, in the envelope spectrum of a recording.

    Args:
        samples: One channel, or (channels, n). With several sensors the result is of the one where the finding is
            strongest.
        rate: The sampling rate in Hz.
        rpm: The shaft's nominal speed. It may be left out where `speed` is given.
        orders: Fault frequencies in shaft orders, as `fault_orders` returns them. Without them, combs are only listed.
        rpm_tolerance: How far the true speed may be from the stated or measured one, in percent.
        names: The channels' names. Those that differ only in an axis, such as "x" and "y", pool their evidence.
        speed: Speeds in rpm, or tacho pulses, evenly spaced over the same time as the samples.
        pulses_per_turn: Of the tacho. By default, the whole number that brings the speed nearest to `rpm`, or 1.
        steady: Take the speed as steady, which saves the time of looking for a drift.
    """
    sensors = envelope_by_channel(
        samples,
        rate=rate,
        rpm=rpm,
        orders=orders,
        rpm_tolerance=rpm_tolerance,
        names=names,
        speed=speed,
        pulses_per_turn=pulses_per_turn,
        steady=steady,
    )
    return strongest(sensors)


def envelope_by_channel(
    samples: ArrayLike,
    *,
    rate: float,
    rpm: float | None = None,
    orders: Mapping[str, float] | None = None,
    rpm_tolerance: float = RPM_TOLERANCE,
    names: Sequence[str] | None = None,
    speed: ArrayLike | None = None,
    pulses_per_turn: float | None = None,
    steady: bool = False,
) -> list[Evidence]:
    """As `envelope`, with one result for each sensor. Without `names`, each row is a sensor. They share one shaft."""
    channels = _channels(samples)
    if not 0 < rate < math.inf:
        raise BdxError(f"The rate must be a positive number of Hz, not {rate:g}.")
    if names is not None and len(names) != len(channels):
        raise BdxError(f"There are {len(names)} names for {len(channels)} channels.")
    names = names or [str(row) for row in range(len(channels))]
    orders = {} if orders is None else Bearing(orders)
    stated = None if rpm is None else check_rpm(rpm)
    tolerance = check_tolerance(rpm_tolerance) / 100
    length = len(channels[0])
    rotation = _rotation(speed, seconds=length / rate, rpm=stated, pulses_per_turn=pulses_per_turn)
    nominal = rotation.rpm if rotation else stated
    if nominal is None:
        raise BdxError("The shaft's speed is not known. Give the rpm, or a speed channel.")
    if rotation:
        length = round(rotation.turns[-1] * 60 * rate / nominal)
    if why := unfit(length, rate=rate, rpm=nominal, orders=orders):
        return [Evidence(nominal, note=why, stated_rpm=stated, channel=_name(names, s)) for s in sensors_of(names)]

    qualities = [check_signal(channel, rate=rate) for channel in channels]
    usable = [index for index, quality in enumerate(qualities) if not quality.problem]
    if usable:
        mended = [qualities[index].samples for index in usable]
        surveyed = survey(mended, rate=rate, rpm=nominal, orders=orders, tolerance=tolerance, rotation=rotation)
        if not (rotation or steady):
            surveyed = followed(surveyed, mended, rate=rate, orders=orders)
    results = []
    for sensor in sensors_of(names):
        axes = [usable.index(index) for index in sensor if index in usable]
        evidence = judge(surveyed, axes, orders=orders) if axes else Evidence(nominal)
        evidence = _qualified(evidence, {names[index]: qualities[index] for index in sensor})
        if axes and surveyed.rotation:
            evidence = replace(evidence, note=_joined(evidence.note, surveyed.rotation.note))
        results.append(replace(evidence, stated_rpm=stated, channel=_name(names, sensor)))
    return results


def strongest(sensors: Sequence[Evidence]) -> Evidence:
    """Return the evidence of the sensor where the finding is strongest, with every sensor's score for that finding."""
    if len(sensors) == 1:
        return sensors[0]
    clearest = max(sensors, key=_clarity)
    best = clearest
    if clearest.fault:
        # A fault shakes its neighbours, where its lines can be just as clear. They are not as large.
        best = max((sensor for sensor in sensors if sensor.fault == clearest.fault), key=lambda s: s.strength)
    scores = {}
    notes = [best.note]
    for sensor in sensors:
        if sensor.threshold is None:
            notes.append(f"Channel {sensor.channel}: {sensor.note}" if sensor.note != best.note else None)
            continue
        if best.fault or sensor.scores or sensor.combs:
            scores[str(sensor.channel)] = sensor.scores[best.fault] if best.fault else _clarity(sensor)[1]
        others = [fault for fault in sensor.faults if fault not in best.faults]
        others += [str(comb) for comb in sensor.combs if all(abs(comb.hz / own.hz - 1) > 0.01 for own in best.combs)]
        if others:
            notes.append(f"Channel {sensor.channel} shows {' and '.join(others)}.")
    if best.faults or best.combs:
        notes.insert(0, f"Strongest in channel {best.channel}.")
    return replace(best, channels=scores, note=_joined(*notes))


def check_tolerance(percent: float) -> float:
    """Return a tolerance of the speed as a plain float, or refuse it."""
    if not 0 <= percent <= MOST_TOLERANCE:
        raise BdxError(f"The rpm tolerance must be from 0 to {MOST_TOLERANCE:g} percent, not {percent:g}.")
    return float(percent)


def _clarity(evidence: Evidence) -> tuple[int, float]:
    """Rank a fault over an unexplained comb, that over a doubt, that over nothing, and last what was not judged."""
    if evidence.combs and not evidence.faults:
        return 3, evidence.combs[0].score
    rank = 4 if evidence.faults else 2 if evidence.inconclusive else int(evidence.threshold is not None)
    return rank, max(evidence.scores.values(), default=0.0)


def _channels(samples: ArrayLike) -> list[np.ndarray]:
    """Return the rows. Channels that come as a list of arrays are not copied."""
    if isinstance(samples, list | tuple) and samples and all(isinstance(row, np.ndarray) for row in samples):
        rows = [row for part in samples for row in _channels(part)]
        if len({len(row) for row in rows}) > 1 or len(rows) > MOST_CHANNELS:
            raise BdxError(f"Give up to {MOST_CHANNELS} channels of one length.")
        return rows
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or (array.ndim == 2 and not 0 < len(array) <= MOST_CHANNELS):
        raise BdxError(
            f"The samples have shape {array.shape}. Give one channel as a vector, or up to {MOST_CHANNELS} as rows."
        )
    if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
        raise BdxError("The samples include NaN or infinity. Cut the gaps out, or fill them.")
    return list(np.atleast_2d(array))


def _rotation(
    speed: ArrayLike | None, *, seconds: float, rpm: float | None, pulses_per_turn: float | None
) -> Rotation | None:
    if pulses_per_turn is not None and (speed is None or not 0 < pulses_per_turn < math.inf):
        raise BdxError("The pulses per turn must be a positive number, and go with a speed channel.")
    if speed is None:
        return None
    values = np.asarray(speed, dtype=np.float64)
    if values.ndim != 1 or not seconds:
        raise BdxError(f"The speed has shape {values.shape}. Give a vector that covers the time of the samples.")
    return read_rotation(values, rate=len(values) / seconds, rpm=rpm, pulses_per_turn=pulses_per_turn)


def _qualified(evidence: Evidence, axes: Mapping[str, Quality]) -> Evidence:
    """Add what is wrong with a sensor's signals. Lines in a doubtful signal count, but their absence does not."""
    remarks = []
    for name, quality in axes.items():
        remark = _joined(quality.problem, quality.doubt, quality.note)
        remarks.append(f"Channel {name}: {remark}" if remark and len(axes) > 1 else remark)
    doubtful = all(quality.problem or quality.doubt for quality in axes.values())
    if doubtful and not evidence.faults and not evidence.combs:
        return Evidence(evidence.rpm, note=_joined(*remarks))
    return replace(evidence, note=_joined(*remarks, evidence.note))


def _name(names: Sequence[str], sensor: Sequence[int]) -> str:
    return "+".join(names[index] for index in sensor)


def _joined(*notes: str | None) -> str | None:
    return " ".join(filter(None, notes)) or None
