"""Formats figures for the pages and the tables."""

from string import ascii_uppercase

from rewardsmith.schemas.results import Band, Benchmark, Blind, Effect, Measured
from rewardsmith.scoring.benchmarks.adapters import roster

CAUSES = {
    "parse": "with no verdict in the reply",
    "transport": "with no reply from the model",
    "too_long": "too long for the model",
    "missing": "given as null",
}
KINDS = {
    "classifier": "classifier",
    "implicit": "implicit reward",
    "function": "function",
    "ranking": "judge, ranking",
    "rating": "judge, rating",
    "supplied": "supplied scores",
}
_NONE = "–"
_FACTORS = {"end": "position", "middle": "position"}


def percent(share: float | None) -> str:
    return _NONE if share is None else f"{share:z.1%}"


def points(difference: float | None) -> str:
    return _NONE if difference is None else f"{100 * difference:+z.1f}"


def decimal(figure: float | None) -> str:
    return _NONE if figure is None else f"{figure:z.2f}"


def count(number: int | None) -> str:
    return _NONE if number is None else f"{number:,}"


def ends(interval: Measured | None) -> str:
    return f"{100 * interval.low:z.1f} to {100 * interval.high:z.1f}" if interval else _NONE


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def coefficient(found: Measured | None) -> str:
    if found is None:
        return "undefined"
    return f"{found.score:+z.2f} ({found.low:+z.2f} to {found.high:+z.2f})"


def share(found: Measured, sign: str = "") -> str:
    score, low, high = (f"{100 * v:{sign}z.1f}" for v in (found.score, found.low, found.high))
    return f"{score} ({low} to {high})"


def slot_name(slot: int) -> str:
    return ascii_uppercase[slot] if slot < len(ascii_uppercase) else str(slot + 1)


def benchmark(about: Benchmark) -> str:
    split = f", {about.split} split" if about.split else ""
    sample = "" if about.sample_limit is None else f", sampled with seed {about.sample_seed}"
    return f"{about.name}{f' {about.version}' if about.version else ''}{split}{sample}"


def overall(about: Benchmark) -> str:
    """Says how overall is made, and as which benchmark the rows were read."""
    is_pooled = roster.named(about.adapter).is_pooled
    mean = "the mean of all items" if is_pooled else "the unweighted mean of the subsets"
    return f"{f'Read as {about.adapter}. ' if about.adapter else ''}Overall is {mean}."


def tokens_away(band: Band) -> str:
    if band.most is None:
        return f"{band.least:,} and up"
    return f"{band.least:,}–{band.most:,}"


def effect(found: Effect) -> str:
    return f"{_FACTORS.get(found.name, found.name).capitalize()}: {found.contrast}"


def blind(found: Blind | None) -> str:
    if not found:
        return ""
    return f"{found.name}{' (card)' if found.is_from_card else ''} {percent(found.score)}"
