"""Reads the items to train on, and keeps a benchmark's test items and leaks out of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rewardsmith.decontam import references
from rewardsmith.decontam.detector import Detector
from rewardsmith.errors import InputError
from rewardsmith.release.splits import opening
from rewardsmith.schemas.evaluation import Case, Key
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.results import Benchmark
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.training import Checked
from rewardsmith.scoring.benchmarks import locate, pools, read, sampling
from rewardsmith.scoring.benchmarks.adapting import adapted
from rewardsmith.scoring.benchmarks.conversations import asked_in
from rewardsmith.scoring.benchmarks.rows import Row
from rewardsmith.text.hashing import digest, text_id

TRAINING_SPLITS = ("train", *locate.DEV_SPLITS[::-1])
_RELEASE_COLUMNS = ("prompt_id", "base_prompt", "labelled_by")


class Dropped(NamedTuple):
    """A line of `dropped.jsonl`."""

    subset: str
    id: str
    reason: str
    evidence: str


@dataclass
class Items:
    """The items that are still in use, and an account of the others."""

    about: Benchmark
    cases: list[Case]
    golds: dict[Key, str] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def drop(self, reason: str, evidence: dict[Key, str]) -> None:
        gone = (case for case in self.cases if case.key in evidence)
        self.dropped += (Dropped(c.subset, c.id, reason, evidence[c.key]) for c in gone)
        self.cases = [case for case in self.cases if case.key not in evidence]
        if evidence and not self.cases:
            last = self.dropped[-1]
            raise InputError(
                f"Nothing is left to train on. The last {len(evidence):,} items were dropped as "
                f"{reason}, such as '{last.id}': {last.evidence}. {_REMEDIES[reason]}"
            )


_REMEDIES = {
    "leak": "Train on other prompts than the benchmark's.",
    "held_out": "Give more problems, or others under --verify.",
    "too_long": "Raise --max-tokens, or take a base with a longer window.",
    "no_difference": "Raise --max-tokens, or check that the replies differ.",
    "duplicate": "",
}


def items(
    source: Source, *, limit: int | None = None, seed: int = 0, as_problems: bool = False
) -> Items:
    """Reads the split that is meant for training. Problems need no replies, and may have gold."""
    source, golds, notes = locate.with_revision(source), dict[Key, str](), list[str]()
    split: str | None
    if release := locate.release_at(source):
        split = source.split or "dev"
        if split == "test" or "dev" not in {part.split for part in release.parts()}:
            raise _refusal(release.name)
        bench = read.read(source, split=split)
        name, version, cases = bench.about.name, bench.about.version, bench.cases
        for part in (part for part in release.parts() if part.split == split and as_problems):
            rows = part.read().select(["subset", "id", "gold"]).to_pylist()
            golds |= {(part.config, r["subset"], r["id"]): r["gold"] for r in rows if r["gold"]}
    else:
        found = locate.of_split(source, source.split, TRAINING_SPLITS)
        split, name, version, notes = found.name, source.label, found.revision, found.notes
        loaded_as = getattr(getattr(source.path, "rows", None), "split", None)  # a Dataset's
        if found.listed and _is_of_a_test_split(found.listed[0], split or str(loaded_as)):
            raise _refusal(source.path)
        if as_problems and (posed := problems(found.listed, source)):
            cases, golds = posed
        else:
            _, _, cases, set_aside, said = adapted(found.listed, source)
            notes += said + [_unreadable(len(set_aside))] * bool(set_aside)
    kept, sample = sampling.sample({c.key: c.cluster for c in cases}, limit, seed, True)
    cases = sorted((case for case in cases if case.key in kept), key=lambda case: case.key)
    about = described(source, cases, golds).model_copy(
        update={"name": source.name or name, "version": version, "split": split}
    )
    return Items(about, cases, golds, notes=[*notes, *filter(None, [sample])])


def described(source: Source, cases: Sequence[Case], golds: dict[Key, str]) -> Benchmark:
    """Describes cases for a folder that may be published, so without their place on a disk."""
    content = read.digest_of(cases)
    content = digest(content, [golds.get(case.key) for case in cases]) if golds else content
    place = str(source.path) if source.on_hub else source.label
    return Benchmark(name=source.label, location=place, digest=content, items=len(cases))


def _unreadable(count: int) -> str:
    return f"{count:,} items are left out, as `eval` would set them aside."


def _is_of_a_test_split(row: Row, split: str) -> bool:
    """Knows a release's rows by their columns, even in a copy. Needles are all in `test`."""
    return row.has("haystack_id") or (all(map(row.has, _RELEASE_COLUMNS)) and split[:4] == "test")


def _refusal(name: str) -> InputError:
    return InputError(
        f"{name} would be trained on in its test split, and scores on it would then mean nothing. "
        "Train on a release's dev split, or on other data."
    )


def problems(rows: Sequence[Row], source: Source) -> tuple[list[Case], dict[Key, str]] | None:
    """Reads prompts with any gold answers, or returns None if no column holds the prompt."""
    names = (source.field,) if source.field else pools.PROMPT
    if not (rows and (source.field or rows[0].has(*names))):
        return None
    cases, golds = [], {}
    for number, row in enumerate(rows):
        history, prompt = asked = asked_in(row, names)
        case = Case(
            subset=source.label,
            id=str(number),
            prompt=prompt,
            history=history,
            chosen=(),
            rejected=(),
            cluster=text_id(opening(*asked)),
        )
        cases.append(case)
        if gold := row.gold(*((source.gold_field,) if source.gold_field else pools.GOLD)):
            golds[case.key] = gold
    return cases, golds


def _user_turns(case: Case) -> list[str]:
    return [*(turn.content for turn in case.history if turn.role == "user"), case.prompt]


def benchmark_prompts(source: Source, notes: list[str]) -> tuple[Checked, list[Reference]]:
    """Reads the prompts that `eval` would score, or else all those that `audit` would read."""
    try:
        bench = read.read(source)
    except InputError:
        evals = references.load([source])
        name, found = source.label, evals.references
        notes += evals.warnings
    else:
        name = bench.about.name
        turns = {text: case.id for case in bench.cases[::-1] for text in _user_turns(case)}
        found = [Reference(eval=name, id=id, text=text) for text, id in turns.items()]
    content = digest(sorted(reference.text for reference in found))
    return Checked(name=name, digest=content, prompts=len(found)), found


def remove_leaks(data: Items, prompts: Sequence[Reference], mode: Mode) -> None:
    """Drops each item that has a contaminated user turn."""
    texts = sorted({text for case in data.cases for text in _user_turns(case)})
    matches = dict(zip(texts, Detector(prompts, mode=mode).match(texts), strict=True))
    leaks, suspects = {}, 0
    for case in data.cases:
        found = [match for text in _user_turns(case) for match in matches[text]]
        if leak := next((match for match in found if match.verdict == "contaminated"), None):
            leaks[case.key] = f"it matches item {leak.reference_id} of {leak.eval}"
        suspects += bool(found and not leak)
    data.drop("leak", leaks)
    if suspects:
        data.notes.append(
            f"{suspects:,} items are only suspected of leaking, and were kept. "
            "`rewardsmith audit` shows them."
        )
