"""Figures as the pages and the terminal both spell them."""

from string import ascii_uppercase

from rewardsmith.schemas.results import Benchmark, Interval

CAUSES = {
    "parse": "with no verdict in the reply",
    "transport": "with no reply from the model",
    "too_long": "too long for the model",
    "missing": "given as null",
}
KINDS = {
    "classifier": "classifier",
    "implicit": "implicit reward",
    "ranking": "judge, ranking",
    "rating": "judge, rating",
    "supplied": "supplied scores",
}
_NONE = "–"


def percent(share: float | None) -> str:
    return _NONE if share is None else f"{share:z.1%}"


def points(difference: float | None) -> str:
    return _NONE if difference is None else f"{100 * difference:+z.1f}"


def ends(interval: Interval | None) -> str:
    return f"{100 * interval.low:z.1f} to {100 * interval.high:z.1f}" if interval else _NONE


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def slot_name(slot: int) -> str:
    return ascii_uppercase[slot] if slot < len(ascii_uppercase) else str(slot + 1)


def benchmark(one: Benchmark) -> str:
    split = f", {one.split} split" if one.split else ""
    sample = "" if one.sample_limit is None else f", sampled with seed {one.sample_seed}"
    return f"{one.name}{f' {one.version}' if one.version else ''}{split}{sample}"
