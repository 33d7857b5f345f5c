"""Decides whether a search's winner ships, and says what a reader of its figures must know."""

from collections import Counter
from collections.abc import Iterator

from rewardsmith.schemas.skills import SubsetSkill
from rewardsmith.skills import folder
from rewardsmith.skills.arena import LEFT_OUT
from rewardsmith.skills.search import Search, SearchResult

_MANY = 0.05  # of trials with no verdict


def conclude(search: Search, found: SearchResult | None) -> SubsetSkill:
    """Returns a subset's record. `found` is None if it has too few cases for a search."""
    record = SubsetSkill(
        verdict="no_gain" if found else "refused",
        reason=search.sides.shortfall(search.settings) or "",
        settings=search.settings,
        seed=search.seed,
        writer=search.writer.model.name,
        cut=search.sides.cut,
    )
    if not found:
        return record
    # Replies arrive in any order, so the causes are sorted.
    malformed = Counter(sorted(search.writer.malformed.elements()))
    record.doubted, record.malformed = [case.id for case in found.doubted], dict(malformed)
    record.validation = validation = found.validation
    record.spent = {
        "judge": search.arena.spent,
        "strong judge": search.strong.spent,
        "writer": search.writer.spent,
    }
    if not validation:
        is_unsure = len(found.doubted) == len(search.sides.writing)
        what = "explained no gold label with enough confidence" if is_unsure else "gave no skill"
        faults = ", ".join(f"{count:,} {cause}" for cause, count in malformed.most_common())
        remedy = f" Its replies: {faults}. Check its `max_tokens`, or use a stronger one."
        record.reason = f"The writer {what}.{remedy if faults else ''}"
    elif validation.score > validation.plain and validation.p <= search.settings.risk:
        record.verdict, record.file = "shipped", folder.file_name(search.writer.subset)
    else:
        record.reason = (
            f"No skill beat the plain judge on validation by more than luck: the best of "
            f"{validation.candidates} scored {validation.score:.1%} against {validation.plain:.1%}."
        )
    return record


def cautions(name: str, record: SubsetSkill) -> Iterator[str]:
    """Warns of missing verdicts, since a judge that only learns to finish its replies gains too."""
    on_test = {method: tested.no_verdict for method, tested in record.test.items()}
    shares = {"validation": record.validation.no_verdict if record.validation else {}}
    for where, by_method in (shares | {"test": on_test}).items():
        if max(by_method.values(), default=0) > _MANY:
            listed = ", ".join(f"{method} {share:.0%}" for method, share in by_method.items())
            yield (
                f"{name}: on {where}, trials with no verdict count as wrong ({listed}), which can "
                "make or hide a gain. Check the judge's `max_tokens` and its window."
            )
    if record.validation and (lost := record.validation.unanswered):
        yield f"{name}: {lost:,} validation cases {LEFT_OUT}"
