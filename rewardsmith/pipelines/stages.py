"""The stages that a build has run, each one Beam pipeline over the shards of the one before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from rewardsmith.models.client import UNSETTLED, later_attempts
from rewardsmith.pipelines.inputs import Inputs
from rewardsmith.pipelines.preflight import Preflight
from rewardsmith.pipelines.runner import Runner
from rewardsmith.release.reader import Release
from rewardsmith.release.separation import Sided
from rewardsmith.schemas import arrow
from rewardsmith.schemas.manifest import (
    PROMPTS,
    QUESTIONS,
    Count,
    Erratum,
)
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.schemas.records import Drop, Prompt
from rewardsmith.storage import ledger
from rewardsmith.storage.shards import InMemory, Output, Stage, kept_rows, tasks_for
from rewardsmith.transforms import curate, ingest
from rewardsmith.transforms.decontaminate import Decontaminate
from rewardsmith.transforms.shards import MapShards, Regroup

# Goes up when a stage would make other rows from the same input, so that old shards are not reused.
_STAGES_VERSION = 8
ENCODER_ROWS = 1000
"""Per task: enough to fill an encoder's batches, few enough to show progress."""


class Reached(Exception):
    """The stage that the caller wanted to stop after is done."""


def reopened(stage: Stage) -> Stage:
    """The stage, without the shards that hold a request which a server should get again."""
    for name, marker in stage.markers().items():
        if marker.tally.get(UNSETTLED):
            stage.forget(name)
    return stage


def _fingerprint(output: Output) -> object:
    """Requests that were answered at a later attempt change the rows, and so all later stages."""
    later = sorted(later_attempts(output.tally("used")))
    return [output.stage.fingerprint, later] if later else output.stage.fingerprint


def kept(output: Output, column: str) -> Iterator[str]:
    for table in output.tables([column, "drop"]):
        yield from kept_rows(table)[column].to_pylist()


def kept_prompts(output: Output) -> Iterator[Prompt]:
    for table in output.tables():
        yield from arrow.from_table(Prompt, kept_rows(table))


@dataclass
class Stages:
    runner: Runner
    recipe: Recipe
    """Without what `base` holds already."""
    ready: Preflight
    base: Release | None = None
    until: str | None = None
    too_far: Sequence[str] = ()
    """The stages after `until`. They stop a build that had no need of that one."""
    funnel: list[Count] = field(default_factory=list)
    outputs: dict[str, Output] = field(default_factory=dict)
    settled: set[Sided] = field(default_factory=set)
    """The prompts that have a split, and that no later stage may put in the other."""
    withdrawn: set[str] = field(default_factory=set)
    """The ids in errata and reviews that named something."""
    _chains: dict[str, list[Stage]] = field(default_factory=dict)

    @property
    def errata(self) -> list[Erratum]:
        own = [Erratum(**one.model_dump()) for one in self.recipe.errata]
        inherited = self.base.manifest.errata if self.base else []
        return list({one.id: one for one in (*inherited, *own)}.values())

    def stage(self, name: str, *depends_on: object) -> Stage:
        if name in self.too_far:
            raise Reached
        parts = [
            _fingerprint(part)
            if isinstance(part, Output)
            else part.model_dump(mode="json")
            if isinstance(part, BaseModel)
            else part
            for part in depends_on
        ]
        return self.runner.work.stage(name, _STAGES_VERSION, *parts)

    def enter(self, output: Output, unit: str, parts: str | None = None) -> Output:
        """Put a finished stage in the ledger."""
        self.outputs[output.stage.name] = output
        self.funnel += [output.count(unit), *([output.parts(parts)] if parts else [])]
        self._chains.setdefault(unit, []).append(output.stage)
        ledger.record(self.runner.work, self._chains)
        if output.stage.name == self.until:
            raise Reached
        return output

    def chain(self, unit: str) -> list[Output]:
        return [self.outputs[stage.name] for stage in self._chains.get(unit, ())]

    def finished(self) -> list[Output]:
        """The last stage of each chain that ends in items."""
        return [last for unit in (PROMPTS, QUESTIONS) for last in self.chain(unit)[-1:]]

    def start(
        self, name: str, unit: str, rows: Sequence[Prompt], drops: Mapping[str, Drop] | None = None
    ) -> Output:
        """Begin a chain with rows that the driver holds."""
        tasks = tasks_for([InMemory(arrow.to_table(Prompt, rows))] if rows else [])
        stage = self.stage(name, repr(rows), repr(drops))
        return self.enter(self.runner.map(stage, tasks, ingest.KeepOut(drops or {})), unit)

    def step(
        self,
        name: str,
        before: Output,
        *transforms: MapShards,
        settings: Sequence[object] = (),
        rows: int | None = None,
        parts: str | None = None,
    ) -> Output:
        unit = next(unit for unit, stages in self._chains.items() if before.stage in stages)
        stage = reopened(self.stage(name, before, rows, *settings))
        output = self.runner.map(stage, before.tasks(rows), *transforms)
        return self.enter(output, unit, parts)

    def decide(
        self, name: str, before: Output, deciding: Regroup, otherwise: Drop | None = None
    ) -> Output:
        """A global step, and the stage that carries its decisions back to the rows."""
        decided = self.runner.regroup(before.tasks(), deciding)
        return self.step(
            name, before, curate.ApplyDecisions(decided, otherwise), settings=[decided]
        )

    def ingest(self, name: str, inputs: Inputs, is_pool: bool = False) -> Output:
        # Answers are never masked, so neither are the prompts that come with them.
        masks = is_pool and self.recipe.curation.private == "mask"
        steps = [ingest.MaskPrivateData(), ingest.Identify()] if masks else [ingest.Identify()]
        return self.runner.map(self.stage(name, inputs.fingerprint, masks), inputs.tasks(), *steps)

    def decontaminate(self, name: str, before: Output, mode: Mode) -> Output:
        if not self.ready.evals.records:  # which only a recipe with no subsets may leave empty
            return before
        policy = self.recipe.decontamination
        settings = [self.ready.detector, mode, policy.threshold, policy.suspect]
        rows = None if mode == "lexical" else ENCODER_ROWS
        checking = Decontaminate(self.ready.index, mode, policy)
        return self.step(name, before, checking, settings=settings, rows=rows)

    @cached_property
    def earlier(self) -> Output:
        """The prompts that the recipe's `not_in` names."""
        return self.ingest("ingest_used", self.ready.used, is_pool=True)

    def used_before(self) -> dict[str, Drop]:
        return dict.fromkeys(sorted(kept(self.earlier, "id")), Drop("used_before"))
