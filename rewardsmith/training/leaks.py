"""Removes the items that leak from a benchmark, or from any other eval."""

from collections import Counter
from collections.abc import Sequence

from rewardsmith.decontam import references
from rewardsmith.decontam.detector import Detector
from rewardsmith.errors import InputError
from rewardsmith.schemas.evaluation import Case
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.training import Checked
from rewardsmith.scoring.benchmarks import locate, read
from rewardsmith.text.hashing import digest
from rewardsmith.training.data import Items

# Unrelated chats share shorter follow-ups, such as "Thanks, tell me more."
_FOLLOW_UP_CHARACTERS = 40
_MOST_SHARERS = 2  # a system turn that more prompts have is an instruction, and no question


def _asked(case: Case) -> list[str]:
    """Lists the turns that may pose a question."""
    return [
        *(turn.content for turn in case.history if turn.role in ("system", "user")),
        case.prompt,
    ]


def _questions(cases: Sequence[Case]) -> dict[str, str]:
    """Gives an item's id for each turn that would identify the item."""
    found: dict[str, str] = {}
    systems = {(t.content, c.cluster) for c in cases for t in c.history if t.role == "system"}
    sharers = Counter(text for text, _ in systems)
    for case in cases:
        first, *later = [*(t.content for t in case.history if t.role == "user"), case.prompt]
        own = (t.content for t in case.history if 0 < sharers[t.content] <= _MOST_SHARERS)
        for text in (first, *(t for t in (*later, *own) if len(t) >= _FOLLOW_UP_CHARACTERS)):
            found.setdefault(text, case.id)
    return found


def prompts(source: Source, notes: list[str]) -> tuple[Checked, list[Reference]]:
    """Reads the prompts that `eval` would score, or else all those that `audit` would read.

    A folder that `eval` would read only in part holds other evals too, and is read whole.
    """
    try:
        bench = read.read(source)
        is_whole = not any(note.startswith(locate.PART_READ) for note in bench.notes)
    except InputError:
        if source.split and locate.release_at(source):
            raise
        is_whole = False
    if is_whole:
        name, turns = bench.about.name, _questions(bench.cases)
        found = [Reference(eval=name, id=id, text=text) for text, id in turns.items()]
        if count := len(bench.about.set_aside):
            notes.append(
                f"{count:,} rows of {name} cannot be scored, and were not checked against."
            )
    else:
        evals = references.load([source])
        name, found = source.label, [*evals.references]
        notes += evals.warnings
    content = digest(sorted(reference.text for reference in found))
    return Checked(name=name, digest=content, prompts=len(found)), found


def remove(data: Items, against: Sequence[Reference], mode: Mode) -> None:
    """Drops each item that has a contaminated system or user turn."""
    texts = sorted({text for case in data.cases for text in _asked(case)})
    matches = dict(zip(texts, Detector(against, mode=mode).match(texts), strict=True))
    leaks, suspects = {}, 0
    for case in data.cases:
        found = [match for text in _asked(case) for match in matches[text]]
        if leak := next((match for match in found if match.verdict == "contaminated"), None):
            leaks[case.key] = f"it matches item {leak.reference_id} of {leak.eval}"
        suspects += bool(found and not leak)
    data.drop("leak", leaks)
    if suspects:
        data.notes.append(
            f"{suspects:,} items are only suspected of leaking, and were kept. "
            "`rewardsmith audit` shows them."
        )
