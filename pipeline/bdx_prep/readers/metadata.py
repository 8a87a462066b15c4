"""The names under which files state a rate, a speed, a start time or a unit."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from .contents import Facts, Rate
from .rates import PLAUSIBLE_HZ, from_interval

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
    r"(?:\w*?sampl(?:e|ing)(?:rate|frequency|freq)|sampledat|f?samp(?:le)?(?:rate|freq)|fsample|(?:scan|acquisition)rate"
    r"|fs|sr|srate|sfreq|abtast(?:rate|frequenz)|采样频?率)(?:in)?(\w*)"
)
_INTERVAL = re.compile(
    r"(?:sampl(?:e|ing)(?:interval|period)|delta[xt]|dt|time(?:step|increment|interval)|(?:wf|x)increment|采样间隔)(\w*)"
)
_RPM = re.compile(r"(?:x\d+|(?:shaft|motor|rotation|rotational|rotating)?(?:speed)?|转速)rpm")
_SPEED = re.compile(r"(?:shaft|motor|rotation|rotational|rotating)?speed|转速")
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
    match = _QUANTITY.fullmatch(str(value).strip()[:200])
    return (Decimal(match[1]), squeeze(match[2])) if match and float(match[1]) > 0 else None


def facts(items: Iterable[tuple[str, object]]) -> Facts:
    """Pick the rate, speed and start time out of a file's (name, number or text) pairs."""
    entries = [(name, squeeze(name), value) for name, value in items]
    rates, bare, speeds, time = [], [], set(), None
    for name, key, value in entries:
        if _START.fullmatch(key) and isinstance(value, str) and _MOMENT.match(value.strip()):
            time = time or value.strip()
        if (quantity := _quantity(value)) is None:
            continue
        number, unit = quantity
        if (match := _RATE.fullmatch(key)) and match[1] in _HERTZ and unit in _HERTZ:
            rates.append(Rate(float(number * _HERTZ[unit or match[1]]), repr(name)))
        elif (match := _INTERVAL.fullmatch(key)) and (scale := SECONDS.get(unit or match[1] or "s")):
            # A binary float does not show how it was rounded: trust it to the six digits that formats keep.
            written = number if isinstance(value, str) else Decimal(f"{number:.5e}")
            rates.append(from_interval(written * Decimal(str(scale)).normalize(), repr(name)))
        elif key in ("rate", "ratehz") and unit in _HERTZ:
            bare.append(Rate(float(number * _HERTZ[unit]), repr(name)))
        elif _RPM.fullmatch(key) or (_SPEED.fullmatch(key) and unit in ("rpm", "rmin")):
            speeds.add(float(number))
    # "rate" alone is the sampling rate, but beside "sr" it is the shaft's, in Hz (the MFPT layout).
    if not rates:
        rates = [rate for rate in bare if rate.hz >= PLAUSIBLE_HZ[0]]
    elif any(key == "sr" for _, key, _ in entries):
        speeds |= {60 * rate.hz for rate in bare if rate.hz < rates[0].hz / 10}
    return Facts(tuple(rates), speeds.pop() if len(speeds) == 1 else None, time)
