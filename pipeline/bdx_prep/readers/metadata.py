"""The names under which files state a rate, a speed, a start time or a unit."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from .contents import Facts, Rate
from .rates import PLAUSIBLE_HZ, Refusal, from_interval

SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek", "秒"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds", "毫秒"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "μsec", "micros", "microsecond", "microseconds", "微秒"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_HERTZ = {"": 1, "hz": 1, "ss": 1, "sas": 1, "sps": 1, "sampless": 1, "samplessec": 1, "samplespersecond": 1}
_HERTZ |= dict.fromkeys(("k", "khz", "kss", "ksas", "ksps"), 1000) | {"mhz": 1_000_000}

# Keys are matched in lower case, without spaces or punctuation; the group takes a unit, as in "fs_khz".
_RATE = re.compile(
    r"(?:\w*?(?:sampl(?:e|ing)(?:rate|frequency|freq)|sampledat|(?:scan|acquisition)rate|abtast(?:rate|frequenz)|采样频?率)"
    r"|f?samp(?:le)?(?:rate|freq)|fsample|(?P<short>fs|sr)|srate|sfreq)(?:in)?(?P<unit>\w*)"
)
_INTERVAL = re.compile(
    r"(?:\w*?sampl(?:e|ing)(?:interval|period)|delta[xt]|time(?:step|increment|interval)|(?:wf|x)increment|采样间隔"
    r"|(?P<short>dt)|(?P<vague>increment|xincr?|t?interval|ts))(?P<unit>\w*)"
)
# A limit, or the rate of something else.
_NOT_IN_USE = re.compile(r"max|min(?!g)|limit|default|supported|original|temp|tach|display|video")
_SHAFT = r"(?:(?:shaft|motor|rotor|spindle|rotat(?:ion|ional|ing)|actual|measured|running|operating|test|mean)){0,2}"
_RPM = re.compile(rf"(?:x\d+|{_SHAFT}(?:speed)?(?:in)?|转速|drehzahl)rpm")
_SPEED = re.compile(rf"{_SHAFT}speed|转速|drehzahl")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}(?!\d)")  # or three decimals
_START = re.compile(r"(?:wf)?start(?:time|date)?|date(?:time)?|timestamp")
_MOMENT = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}")
_QUANTITY = re.compile(r"(\d+\.?\d*(?:[eE][-+]?\d{1,2})?)\s*(\D*)")


def squeeze(name: str) -> str:
    """Return a name in lower case, without spaces or punctuation. The micro sign becomes a Greek mu."""
    return re.sub(r"[\W_]", "", name.casefold()[:200])


def split_unit(title: str) -> tuple[str, str | None]:
    """Split "accel_x (g)" or "Time [ms]" into a name and a unit."""
    match = re.fullmatch(r"(.{0,200}?)\s?[(\[\uff08]([^()\[\]]{1,20})[)\]\uff09]", title)
    return (match[1].strip(), match[2].strip()) if match else (title, None)


def _quantity(value: object) -> tuple[Decimal, str] | None:
    """Return a positive number, with the digits it was written in, and its unit."""
    if isinstance(value, int | float):
        return (Decimal(value), "") if math.isfinite(value) and value > 0 else None
    match = _QUANTITY.fullmatch(str(value).strip()[:200].replace(",", "."))
    return (Decimal(match[1]), squeeze(match[2])) if match and float(match[1]) > 0 else None


def _rate(name: str, value: object, number: Decimal, unit: str) -> Rate | None:
    """Return the rate that a setting states, with a doubt where its name or its number can mean something else."""
    key = squeeze(name)
    if _NOT_IN_USE.search(key.partition("sampl")[0]):
        return None
    last_word = squeeze(split_unit(name)[0].rpartition(" ")[2])  # "recorded with fs"
    match = _RATE.fullmatch(key) or _RATE.fullmatch(last_word)
    if match and match["unit"] in _HERTZ and unit in _HERTZ:
        unit = unit or match["unit"] or squeeze(split_unit(name)[1] or "")
        if unit not in _HERTZ:
            return None
        rate = Rate(float(number * _HERTZ[unit]), repr(name))
        written = _THOUSANDS.match(value.strip()) if isinstance(value, str) else None
        if written and _HERTZ[unit] == 1:
            doubt = f"{name!r} is {written[0]}, which could be {rate.hz:g} Hz or {rate.hz * 1000:g} Hz"
            return Refusal(rate.hz, rate.source, math.inf, doubt)
        # In a list of settings, FS is as often the full scale, and SR a serial number.
        unsure = isinstance(value, str) and name.isupper() and not unit
        has_unit = bool(unit)
    elif (match := _INTERVAL.fullmatch(key)) and (scale := SECONDS.get(unit or match["unit"] or "s")):
        # A binary float does not show how it was rounded: trust it to the six digits that formats keep.
        digits = number if isinstance(value, str) else Decimal(f"{number:.5e}")
        rate = from_interval(digits * Decimal(str(scale)).normalize(), repr(name))
        unsure = False
        has_unit = bool(unit or match["unit"])
        if match["vague"] and rate.hz < PLAUSIBLE_HZ[0]:
            return None
    else:
        return None
    if match["short"] and (unsure or not PLAUSIBLE_HZ[0] <= rate.hz <= PLAUSIBLE_HZ[1]):
        return replace(rate, slack=math.inf, doubt=f"{name!r} is {number:g}, which need not mean the sampling rate")
    if isinstance(value, str) and not has_unit and rate.hz < PLAUSIBLE_HZ[0]:
        return replace(rate, slack=math.inf, doubt=f"{name!r} is {number:g} with no unit, which is too slow to trust")
    return rate


def facts(items: Iterable[tuple[str, object]]) -> Facts:
    """Pick the rate, speed and start time out of a file's (name, number or text) pairs."""
    entries = [(name, squeeze(name), value) for name, value in items]
    rates = []
    bare = []
    speeds = set()
    time = None
    for name, key, value in entries:
        if _START.fullmatch(key) and isinstance(value, str) and _MOMENT.match(value.strip()):
            time = time or value.strip()
        if (quantity := _quantity(value)) is None:
            continue
        number, unit = quantity
        plain = not (isinstance(value, str) and _THOUSANDS.match(value.strip()))
        if rate := _rate(name, value, number, unit):
            rates.append(rate)
        elif key in ("rate", "ratehz") and unit in _HERTZ:
            bare.append(Rate(float(number * _HERTZ[unit]), repr(name)))
        elif plain and (_RPM.fullmatch(key) or (_SPEED.fullmatch(key) and unit in ("rpm", "rmin"))):
            speeds.add(float(number))
    # "rate" alone is the sampling rate, but beside "sr" it is the shaft's, in Hz (the MFPT layout).
    if not rates:
        rates = [rate for rate in bare if rate.hz >= PLAUSIBLE_HZ[0]]
    elif any(key == "sr" for _, key, _ in entries):
        speeds |= {60 * rate.hz for rate in bare if rate.hz < rates[0].hz / 10}
    return Facts(tuple(rates), speeds.pop() if len(speeds) == 1 else None, time)
