"""What the words in people's file names mean. Every function takes text in lower case."""

import re
from collections.abc import Collection
from functools import lru_cache

from ..matching import NO_LABEL

HEALTHY = "normal"
OTHER = "other"  # a fault that names no part of the bearing

NEGATION = r"(?:no[nt]?|without)[ _-]?(?:fault[sy]?|defect(?:ive|s)?|damaged?)|(?:fault|defect|damage)[ _-]?free"
# Words that name a state wherever they stand...
_PLAIN = {
    HEALTHY: rf"{NEGATION}|normale?|healthy?|good|base[ _-]?line|intact|undamaged|faultless|gesund|正常|健康|无故障",
    "inner": r"inner|bpfi|innenring|内圈|内环",
    "outer": r"outer|bpfo|aussenring|外圈|外环",
    "ball": r"balls?|rollers?|rolling|bsf|滚动体|滚珠|滚子",
    "cage": r"cage|ftf|保持架",
    OTHER: r"(?:un|im)balanced?|misalign(?:ed|ment)|loose(?:ness)?|combin(?:ed|ation)|compound|faulty|defective|damaged"
    r"|broken|worn|bad|abnormal|anomal(?:y|ous)|unhealthy|not[ _-]?(?:ok|good|normal|healthy)|不平衡|不对中|复合|异常",
}
# ...and words that do so only where other files name a state, or with a size, as in IR007.
_SHORT = {
    HEALTHY: r"ok|n|h|nc|no|nor|norm|he|gob|ref|reference|nominal",
    "inner": r"[lh]?ir|irf|if|ib|i",
    "outer": r"[lh]?or|orf|of|ob|o",
    "ball": r"[lh]?bf|tb|re|rf|ba|b",
    "cage": r"cf",
    OTHER: r"comb|nok|ng|fault|defect|damage|故障",
}
_FILLER = r"race|way|ring|elements?|faults?|faulty|defects?|damaged?|bearings?|baseline|mm|mils?|故障"
_SEVERITY = r"light|slight|mild|minor|small|medium|moderate|large|heavy|severe|major"
PLAIN_STATES = "|".join(_PLAIN.values())

UNIT = r"rpm|r/?min|k?hz|hp|kw|watts?|nm|kn|kg|lbs?|bar|%|转"  # stands after a number
QUANTITY = r"load|speed|rpm|torque|cond(?:ition)?|转速|负载|载荷|工况"  # stands before one
CLASS = r"class|label|fault|state|type"
REPEAT = (
    r"run|rec|recording|rep|repeat|trial|test|take|sample|part|seg|segment|file|meas|measurement|data|ch|channel"
    r"|sensor|day|time|通道"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE = (
    rf"(?:(?:19|20)\d\d[-_.][01]\d[-_.][0-3]\d|[0-3]\d[-_.][0-3]\d[-_.]20\d\d|{_MONTH}[-_ ]\d\d?[-_ ]\d{{2,4}}"
    rf"|\d\d[-_ ]{_MONTH}[-_ ]\d{{2,4}})(?:[-_. t][0-2]\d[-_.:][0-5]\d(?:[-_.:][0-5]\d)?)?(?!\d)"
)
_NUMBER = r"\d+(?:\.\d+)?"
_MEASURE = re.compile(rf"\d[ _-]?(?:{UNIT}|n)(?![a-z])|(?:{QUANTITY})[ _-]?\d|.(?:load|speed)$")
_SPLIT_OR_AXIS = r"train(?:ing)?|test(?:ing)?|val|valid(?:ation)?|[xyz]"
_NEVER_A_CLASS = re.compile(
    rf"(?:{REPEAT}|{_SPLIT_OR_AXIS}|source|target|unseen|to|predict|inference|raw|acc|accel|temp|vib|vibration|signal|copy"
    rf"|low|high|slow|fast|left|right|de|fe|{QUANTITY}|{'|'.join(NO_LABEL)})[ _-]?\d*"
)
_FEWEST_RPM = 100
_MOST_RPM = 60_000


def _state_patterns(words: dict[str, str]) -> dict[str, re.Pattern[str]]:
    return {state: re.compile(rf"(?:{names})(?:[\W_\d]|{_FILLER})*") for state, names in words.items()}


_PLAIN_PATTERNS = _state_patterns(_PLAIN)
_SHORT_PATTERNS = _state_patterns(_SHORT)


@lru_cache(maxsize=4096)
def plain_state(text: str) -> str | None:
    """Return the state that "healthy" or "outer race" names beyond doubt."""
    return next((state for state, pattern in _PLAIN_PATTERNS.items() if pattern.fullmatch(text)), None)


@lru_cache(maxsize=4096)
def state(text: str) -> str | None:
    """Return the state that a word names if it is a class, as "n" and "ir007" may be."""
    short = (state for state, pattern in _SHORT_PATTERNS.items() if pattern.fullmatch(text))
    return plain_state(text) or next(short, None)


def state_of_label(label: str) -> str | None:
    """Return the state of a whole label, such as "severe inner race"; `OTHER` if it names several."""
    words = [word for word in re.split(r"[ _.-]+", label) if not qualifies_state(word)]
    states = {state(word) for word in words}
    return state(label) or (states.pop() if len(states) == 1 else OTHER)


def qualifies_state(text: str) -> bool:
    """Tell whether a word goes with the name of a fault, as "race" and "severe" do."""
    return bool(re.fullmatch(rf"{_FILLER}|{_SEVERITY}", text))


def may_be_class(text: str) -> bool:
    return text[0].isalpha() and not (is_measure(text) or _NEVER_A_CLASS.fullmatch(text) or re.fullmatch(DATE, text))


def may_be_setting(text: str) -> bool:
    return not re.fullmatch(_SPLIT_OR_AXIS, text)


def is_measure(text: str) -> bool:
    """Tell whether a word states an operating point outright, as "900rpm" and "load_2" do."""
    return bool(_MEASURE.search(text))


def may_be_speed(text: str) -> bool:
    """Tell whether a word is a speed, or a bare number of that size, such as 1200 or 0600."""
    is_in_range = text.isdecimal() and len(text) <= 5 and _FEWEST_RPM <= int(text) <= _MOST_RPM
    return is_in_range or stated_rpm(text) is not None or bool(re.search(r"speed|\d[ _-]?hz", text))


def stated_rpm(text: str) -> float | None:
    found = re.search(rf"({_NUMBER})[ _-]?(?:rpm|r/?min|转)|(?:rpm|转速)[ _-]?({_NUMBER})", text)
    return (float(found[1] or found[2]) or None) if found else None


def implied_rpm(text: str) -> float | None:
    """Return the speed in a word that the user says is one: rpm, unless it is marked as Hz or as something else."""
    hertz = re.search(rf"({_NUMBER})[ _-]?hz", text)
    if hertz:
        return 60 * float(hertz[1]) or None
    bare = re.fullmatch(rf"(?:speed[ _-]?|[a-z])?({_NUMBER})", text)
    return (float(bare[1]) or None) if bare else None


def counts_repeats(texts: Collection[str]) -> bool:
    """Tell running numbers (1, 2, 4; run01, run02; dates) from settings (0, 1, 2, 3; 0600, 1200; load1, load2)."""
    if all(re.fullmatch(rf"{DATE}|\d{{6,}}|0\d{{4}}|(?:{REPEAT}|[rt])[ _-]?\d+", text) for text in texts):
        return True
    found = [re.fullmatch(r"(\D*)(\d{1,9})", text) for text in texts]
    stems = {match[1] if match else None for match in found}
    if len(texts) < 2 or len(stems) > 1 or None in stems:
        return False
    stem = str(stems.pop())
    if len(stem) == 1 or re.fullmatch(rf"(?:{QUANTITY}|{CLASS})[ _-]?", stem) or may_be_loads(texts):
        return False
    numbers = sorted(int(match[2]) for match in found if match)
    is_dense = numbers[-1] - numbers[0] < 2 * len(numbers)
    counts_from_one = numbers[0] == 1 and len(numbers) > 3
    return is_dense or counts_from_one or numbers[-1] < 10


def may_be_loads(texts: Collection[str]) -> bool:
    """Tell whether these are among 0, 1, 2, 3, from 0. Such numbers are more often loads, as CWRU's, than repeats."""
    return "0" in texts and set(texts) <= set("0123")
