"""Several eval folders, brought onto the same cases and the same rule."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rewardsmith.errors import InputError, choices
from rewardsmith.release.reader import Place
from rewardsmith.schemas.evaluation import Case, Key, Outcome, Rule
from rewardsmith.schemas.results import RULES, Results
from rewardsmith.scoring import folder
from rewardsmith.scoring.reports import wording
from rewardsmith.scoring.statistics import credit
from rewardsmith.scoring.statistics.credit import Marked
from rewardsmith.storage import files


@dataclass(frozen=True)
class Entrant:
    name: str
    folder: str
    results: Results
    marked: list[Marked]
    left_out: int
    """Its items that some other folder lacks."""


def _names(urls: Sequence[str], results: Sequence[Results]) -> list[str]:
    """A scorer's name, and its folder's too where two share one."""
    names = [one.scorer.name for one in results]
    for tags in ([files.basename(url) for url in urls], urls):
        uses = Counter(names)
        names = [
            name if uses[name] == 1 else f"{one.scorer.name} ({tag})"
            for name, one, tag in zip(names, results, tags, strict=True)
        ]
    return names


def _rule(folders: Sequence[Place], results: Sequence[Results], given: str | None) -> Rule:
    if given is not None:
        if not (known := [rule for rule in RULES if rule == given]):
            raise InputError(f"There is no rule '{given}'. {choices(given, RULES)}")
        return known[0]
    for place, one in zip(folders, results, strict=True):
        if one.rule != results[0].rule:
            raise InputError(
                f"{folders[0]} used the rule {results[0].rule}, and {place} used {one.rule}. "
                "Name one with --rule, and the saved scores are marked by that."
            )
    return results[0].rule


def _is_same(one: Case, other: Case | None) -> bool:
    texts = other and (other.prompt, other.chosen, other.rejected)
    return texts == (one.prompt, one.chosen, one.rejected)


def _described(place: Place, results: Results) -> str:
    return (
        f"{place} has {results.benchmark.items:,} items of {wording.benchmark(results.benchmark)}"
    )


def gather(
    folders: Sequence[Place], rule: str | None, *, common: bool
) -> tuple[list[Entrant], Rule]:
    urls = [files.absolute(place) for place in folders]
    if twice := [url for url, uses in Counter(urls).items() if uses > 1]:
        raise InputError(f"{twice[0]} is named twice. Name each folder once.")
    if len(urls) < 2:
        raise InputError("Name at least two folders that `rewardsmith eval` wrote.")
    results = [folder.read_results(place) for place in folders]
    chosen = _rule(folders, results, rule)

    shared: dict[Key, Case] = {}
    outcomes: list[list[Outcome]] = []
    for place, own in zip(folders, results, strict=True):
        read = folder.read(place)  # one at a time, as the texts of needles are large
        if not outcomes:
            shared = {case.key: case for case in read.cases}
        same = [case.key for case in read.cases if _is_same(case, shared.get(case.key))]
        if not same or not (common or len(same) == len(shared) == len(read.cases)):
            raise InputError(
                f"{_described(folders[0], results[0])}, and {_described(place, own)}. "
                + (
                    f"Only {len(same):,} have the same ids and texts. Add --common to compare "
                    "on those."
                    if same
                    else "No item is in every folder. Score all on the same benchmark and sample."
                )
            )
        shared = {key: shared[key] for key in same}
        outcomes.append(read.outcomes)

    entrants = []
    for name, url, own, scored in zip(_names(urls, results), urls, results, outcomes, strict=True):
        kept = [outcome for outcome in scored if outcome.key in shared]
        marked = credit.mark(list(shared.values()), kept, chosen)
        entrants.append(Entrant(name, url, own, marked, len(scored) - len(kept)))
    return entrants, chosen
