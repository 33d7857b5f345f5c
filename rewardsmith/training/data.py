"""Reads the items to train on, and refuses a release's test split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rewardsmith.errors import InputError
from rewardsmith.release.export import origin
from rewardsmith.release.splits import opening
from rewardsmith.schemas.evaluation import Case, Key
from rewardsmith.schemas.results import Benchmark
from rewardsmith.schemas.source import Source
from rewardsmith.scoring.benchmarks import locate, pools, read, sampling
from rewardsmith.scoring.benchmarks.adapting import adapted
from rewardsmith.scoring.benchmarks.conversations import asked_in
from rewardsmith.scoring.benchmarks.rows import Row
from rewardsmith.text.hashing import digest, text_id

TRAINING_SPLITS = ("train", *locate.DEV_SPLITS[::-1])
_TEST_SPLIT = "The data is a test split, so this model's scores on it will mean nothing."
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
    "too_long": "Raise --max-tokens, or take a model with a longer window.",
    "no_difference": "Raise --max-tokens, or check that the replies differ.",
    "duplicate": "",
}


def items(
    source: Source, *, limit: int | None = None, seed: int = 0, as_problems: bool = False
) -> Items:
    """Reads the split that is meant for training. Problems need no replies, and may have gold."""
    source, golds, notes = locate.with_revision(source), dict[Key, str](), list[str]()
    split: str | None
    dropped: list[Dropped] = []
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
        if found.listed and all(map(found.listed[0].has, _RELEASE_COLUMNS)):
            _require_dev(source.path, str(split or loaded_as))
        if exported := origin.split_of(source.path):  # its files are all named test
            _require_dev(source.path, split := exported)
        notes += [_TEST_SPLIT] * (split in locate.USUAL_SPLITS)
        if as_problems and (posed := problems(found.listed, source)):
            cases, golds = posed
        else:
            _, _, cases, set_aside, said = adapted(found.listed, source)
            notes += said
            dropped = [Dropped(*key[1:], "unreadable", row.cause) for key, row in set_aside.items()]
    kept, sample = sampling.sample({c.key: c.cluster for c in cases}, limit, seed, True)
    cases = sorted((case for case in cases if case.key in kept), key=lambda case: case.key)
    about = described(source, cases, golds).model_copy(
        update={"name": source.name or name, "version": version, "split": split}
    )
    return Items(about, cases, golds, dropped, [*notes, *filter(None, [sample])])


def described(source: Source, cases: Sequence[Case], golds: dict[Key, str]) -> Benchmark:
    """Describes cases for a folder that may be published, so without their place on a disk."""
    content = read.digest_of(cases)
    content = digest(content, [golds.get(case.key) for case in cases]) if golds else content
    place = str(source.path) if source.on_hub else source.label
    return Benchmark(name=source.label, location=place, digest=content, items=len(cases))


def _require_dev(name: str, split: str) -> None:
    """Refuses a copy of a release's rows, unless it says that it is of the dev split alone."""
    if "test" in split:
        raise _refusal(name)
    if "dev" not in split:
        raise InputError(
            f"{name} holds a release's rows, and does not say that they are not its test split. "
            "Give the release itself, or remove the column prompt_id if they are from dev."
        )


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
