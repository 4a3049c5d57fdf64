"""Values that stand for something else: a code for no answer, or the number of a batch or a pair."""

import re
from collections import Counter
from collections.abc import Mapping

from ewasmi.io.cells import NUMBER

MOST_CODED_LEVELS = 10
"""A column of whole numbers with at most this many different values may hold categories."""
_LARGEST_MATCHED_SET = 6
"""Numbers that each occur more often than this may be the times of a balanced design, not sets' labels."""

_NO_ANSWER = re.compile(
    r"unknown|unk|unsure|refus(?:ed|al)(?: to .*)?|declined?(?: to .*)?|dk|nk|nd|inapplicable|"
    r"un(?:specified|determined|answered|recorded|available)|missing .*|"
    r"(?:i )?(?:do not|don'?t|does not|doesn'?t|did not|didn'?t|cannot|can'?t) "
    r"(?:know|remember|recall|say|answer|respond|(?:wish|want) to .*)|"
    r"not (?:known|available|applicable|reported|recorded|sure|stated|asked|answered|specified|provided|"
    r"collected|measured|assessed|ascertained|done|given)|"
    r"no (?:answer|data|response|information)|(?:i )?(?:prefers?|rather|would rather) not(?: .*)?"
)
_CODES = re.compile(r"-[1-9]|-?(?:9+|9+[678]|9{2,}[0-5]|88+|77+|666+|9{2,}\.9+)|-10|-11|-121|-313|-818")
"""Common codes for a missing value. The last three are UK Biobank's."""
_WORD = r"(?:^|[^a-z])"
_NUMBERING_NAME = re.compile(
    rf"{_WORD}(?:batch|plate|chip|slide|sentrix|cent(?:re|er)|site)(?:$|[^a-z]|id)|{_WORD}id$|"
    rf"{_WORD}(?:(?:twin|matched)?pair|twin|fam(?:ily)?|household|match(?:ed)?(?:set)?|set|stratum|cluster|"
    r"subject|person|participant|donor)[^a-z]?(?:id|no|nr|num|number|code)?$"
)


def means_no_answer(key: str) -> bool:
    """Whether a value's `level_key` is an answer such as `do not know`, or `refused/not sure`."""
    words = key.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("_", " ").replace("n/k", "nk")
    return any(map(_NO_ANSWER.fullmatch, re.split(r" ?/ ?| or |, ", words)))


def suspect_codes(counts: Mapping[str, int]) -> list[str]:
    """The values that may mean missing, from how often each `level_key` occurs."""
    numeric = {key: float(key) for key in counts if re.fullmatch(NUMBER, key)}
    usual = {key for key in numeric if _CODES.fullmatch(key)}
    rest = sorted(value for key, value in numeric.items() if key not in usual)
    ends = {*rest[:1], *rest[-1:]}
    return [
        key
        for key in counts
        if means_no_answer(key)
        or (key in usual and _lies_apart(numeric[key], numeric, usual))
        or (numeric.get(key) in ends and counts[key] > 1 and _is_remote(numeric[key], rest))
    ]


def _lies_apart(value: float, numeric: dict[str, float], usual: set[str]) -> bool:
    """Return whether a common code for missing, such as -9 or 99, lies outside the other values."""
    # Other codes as far out do not count among the real values: -8 must not hide -9, nor 999 hide 99.
    rest = [
        other
        for text, other in numeric.items()
        if not (text in usual and (other < 0 if value < 0 else abs(other) > value - 4 or other < 0))
    ]
    if not rest:
        return True
    low, high = min(rest), max(rest)
    if value < 0 and low >= 0:
        negatives = sum(other < 0 for other in numeric.values())
        centred = -1 in numeric.values() and high <= negatives + 1 and len(rest) <= negatives + 2
        return not (centred and value >= -negatives)
    return max(value - high, low - value) > max((high - low) / 2, 3) and (value < 0 or value > high)


def _is_remote(value: float, values: list[float]) -> bool:
    """Return whether the smallest or largest of the sorted `values` looks like an unusual code for missing.

    It must be a whole number, and either the only negative value or far from all the others.
    """
    rest = [other for other in values if other != value]
    if value % 1 or len(rest) < 5:
        return False
    return (value <= -10 and rest[0] >= 0) or max(value - rest[-1], rest[0] - value) > 5 * (
        rest[-1] - rest[0]
    )


def may_be_numbering(name: str, counts: Mapping[str, int]) -> bool:
    """Return whether whole numbers may be labels rather than amounts, given how often each occurs.

    They may be if they are few, as long as ids, in sets of equal size, or in a column named like `batch`.
    """
    if not all(re.fullmatch(r"-?\d+", key) for key in counts):
        return False
    total = sum(counts.values())
    small = max(abs(int(key)) for key in counts) < 10
    few = len(counts) <= MOST_CODED_LEVELS and (2 * len(counts) <= total or small)
    long_ids = min(map(len, counts)) >= 9 and len(counts) < total
    ((size, groups),) = Counter(counts.values()).most_common(1)
    matched_sets = 1 < size <= _LARGEST_MATCHED_SET and groups >= 0.8 * len(counts)
    named = _NUMBERING_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return few or long_ids or matched_sets or named is not None
