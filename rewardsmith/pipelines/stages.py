"""The stages of a build, in order. Each is one Beam pipeline over the shards of the one before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from rewardsmith.curation.duplicates import USED
from rewardsmith.decontam.rows import Index
from rewardsmith.models.call_cache import CachedModel
from rewardsmith.pipelines.inputs import Inputs
from rewardsmith.pipelines.runner import Runner
from rewardsmith.release import splits
from rewardsmith.schemas.manifest import Count
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.recipe import Needles, Recipe, SubsetPlan
from rewardsmith.schemas.records import Drop
from rewardsmith.storage import ledger
from rewardsmith.storage.shards import Output, Stage, kept_rows
from rewardsmith.subsets.items import Subset
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms import complete, curate, ingest, inject
from rewardsmith.transforms.decontaminate import Decontaminate
from rewardsmith.transforms.shards import MapShards

PROMPTS, RECORDED, LONG_ANSWERS = "prompts", "recorded answers", "long answers"
PROMPT_STAGES = (
    "ingest", "deduplicate", "curate", "decontaminate", "shortlist", "annotate", "select",
    "recheck", "generate", "label", "assemble",
)  # fmt: skip
NEEDLE_STAGES = ("ingest_long", "screen_long", "select_long", "recheck_long", "inject")
# Goes up when a stage would make other rows from the same input, so that old shards are not reused.
_STAGES_VERSION = 1
# Rows per task where a model is at work: enough to fill its batches, few enough to show progress.
_ENCODER_ROWS, _GENERATOR_ROWS, _HAYSTACK_ROWS = 1000, 16, 8


class Reached(Exception):
    """The stage that the caller wanted to stop after is done."""


def _kept(output: Output, column: str) -> Iterator[str]:
    for table in output.tables([column, "drop"]):
        yield from kept_rows(table)[column].to_pylist()


@dataclass
class Stages:
    runner: Runner
    recipe: Recipe
    used: Inputs
    """What the recipe's `not_in` names."""
    index: Index
    detector: object
    """Whatever decides the detector's evidence, for fingerprints."""
    models: list[str]
    """The revisions of the models that annotate and count tokens, likewise."""
    until: str | None = None
    funnel: list[Count] = field(default_factory=list)
    outputs: dict[str, Output] = field(default_factory=dict)
    _chains: dict[str, list[Stage]] = field(default_factory=dict)

    def stage(self, name: str, *depends_on: object) -> Stage:
        parts = [
            part.stage.fingerprint
            if isinstance(part, Output)
            else part.model_dump(mode="json")
            if isinstance(part, BaseModel)
            else part
            for part in depends_on
        ]
        return self.runner.work.stage(name, _STAGES_VERSION, *parts)

    def _enter(self, output: Output, unit: str, parts: str | None = None) -> Output:
        """Put a finished stage in the ledger."""
        self.outputs[output.stage.name] = output
        self.funnel += [output.count(unit), *([output.parts(parts)] if parts else [])]
        self._chains.setdefault(unit, []).append(output.stage)
        ledger.record(self.runner.work, self._chains)
        if output.stage.name == self.until:
            raise Reached
        return output

    def _step(
        self,
        name: str,
        before: Output,
        *transforms: MapShards,
        settings: Sequence[object] = (),
        rows: int | None = None,
        parts: str | None = None,
    ) -> Output:
        unit = next(unit for unit, stages in self._chains.items() if before.stage in stages)
        output = self.runner.map(
            self.stage(name, before, rows, *settings), before.tasks(rows), *transforms
        )
        return self._enter(output, unit, parts)

    def _ingest(self, name: str, inputs: Inputs, is_pool: bool = False) -> Output:
        # Answers are never masked, so neither are the prompts that come with them.
        masks = is_pool and self.recipe.curation.private == "mask"
        steps = [ingest.MaskPrivateData(), ingest.Identify()] if masks else [ingest.Identify()]
        return self.runner.map(self.stage(name, inputs.fingerprint, masks), inputs.tasks(), *steps)

    def _decontaminate(self, name: str, before: Output, mode: Mode) -> Output:
        policy = self.recipe.decontamination
        settings = [self.detector, mode, policy.threshold, policy.suspect]
        rows = None if mode == "lexical" else _ENCODER_ROWS
        return self._step(
            name, before, Decontaminate(self.index, mode, policy), settings=settings, rows=rows
        )

    @cached_property
    def _earlier(self) -> Output:
        return self._ingest("ingest_used", self.used, is_pool=True)

    def _deduplicate(self, pool: Output) -> Output:
        rules, earlier = self.recipe.curation, self._earlier
        tasks = [*pool.tasks(), *earlier.tasks(prefix=USED)]
        stage = self.stage(
            "share_keys", pool, earlier, rules.near_duplicate, rules.max_per_template
        )
        shared = self.runner.regroup(tasks, curate.FindSharedKeys(tasks, rules, stage))
        decided = self.runner.regroup(
            shared.tasks(),
            curate.ChooseSurvivors(tasks, rules, self.stage("choose_survivors", shared)),
        )
        return self._step("deduplicate", pool, curate.ApplyDecisions(decided), settings=[decided])

    def clean_pool(self, sources: Inputs) -> Output:
        rules = self.recipe.curation
        pool = self._enter(self._ingest("ingest", sources, is_pool=True), PROMPTS)
        pool = self._deduplicate(pool)
        screening = rules.model_dump(mode="json", exclude={"not_in", "quality", "domain"})
        pool = self._step("curate", pool, curate.Curate(rules), settings=[screening])
        return self._decontaminate("decontaminate", pool, self.recipe.decontamination.mode)

    def selection(
        self, pool: Output, plans: dict[str, SubsetPlan], subsets: dict[str, Subset]
    ) -> Output:
        rules, seed, cache = self.recipe.curation, self.recipe.seed, self.runner.work.cache
        sizes = {name: [plan.prompts, plan.sources] for name, plan in plans.items()}
        listed = self.runner.regroup(
            pool.tasks(),
            curate.Shortlist(plans, seed, self.stage("draw_shortlist", pool, sizes, seed)),
        )
        left_out = Drop("not_shortlisted", "the pool has far more prompts than the subsets ask for")
        pool = self._step(
            "shortlist", pool, curate.ApplyDecisions(listed, left_out), settings=[listed]
        )
        settings = [rules.quality, rules.domain, self.models]
        pool = self._step(
            "annotate", pool, curate.Annotate(rules, cache), settings=settings, rows=_ENCODER_ROWS
        )
        stage = self.stage(
            "draw_selection", pool, {name: plan.domains for name, plan in plans.items()}
        )
        chosen = self.runner.regroup(pool.tasks(), curate.Select(plans, rules, cache, seed, stage))
        posing = [plan.model_dump(mode="json", exclude={"min_items"}) for plan in plans.values()]
        pool = self._step(
            "select",
            pool,
            curate.ApplyDecisions(chosen),
            curate.Pose(subsets),
            settings=[chosen, posing],
        )
        return self._decontaminate("recheck", pool, "exhaustive")

    def _recorded(self, inputs: Inputs, selected: Output) -> Output:
        wanted = ingest.KeepAnswersTo({text_id(text) for text in _kept(selected, "posed")})
        recorded = self._enter(self._ingest("ingest_recorded", inputs), RECORDED)
        return self._step("match_recorded", recorded, wanted, settings=[selected])

    def items(self, selected: Output, recorded: Inputs, subsets: dict[str, Subset]) -> Output:
        recipe = self.recipe
        matched = self._recorded(recorded, selected) if recorded.plans else None
        importing = complete.ImportCompletions(matched.tasks() if matched else [])
        generating = complete.Generate(
            subsets, recipe.generators, self.runner.work.cache, recipe.seed
        )
        models = [
            [CachedModel(model, self.runner.work.cache).identity, model.model_dump(mode="json")]
            for model in recipe.generators
        ]
        prompts = self._step(
            "generate",
            selected,
            importing,
            generating,
            settings=[matched, models],
            rows=_GENERATOR_ROWS,
        )
        prompts = self._step("label", prompts, complete.Label(subsets), parts="replies")
        return self._step("assemble", prompts, complete.Assemble(subsets))

    def _taken(self) -> dict[str, Drop]:
        """The prompts that cannot be a haystack's. Needle pairs are all in the test split."""
        taken = dict.fromkeys(_kept(self._earlier, "id"), Drop("used_before"))
        for id in _kept(self.outputs["assemble"], "id") if "assemble" in self.outputs else ():
            if splits.split_of(id, self.recipe.dev_share) == "dev":
                taken[id] = Drop("in_dev", "an item of the dev split has the same prompt")
        return taken

    def needles(self, inputs: Inputs, plan: Needles) -> Output:
        rules, grid, seed = self.recipe.curation, plan.grid(), self.recipe.seed
        answers = self._enter(self._ingest("ingest_long", inputs), LONG_ANSWERS)
        taken = self._taken()
        answers = self._step(
            "screen_long",
            answers,
            inject.ScreenAnswers(rules, grid),
            ingest.KeepOut(taken),
            settings=[rules, grid, self.models, sorted(taken)],
        )
        stage = self.stage("draw_long", answers, plan.answers, seed)
        chosen = self.runner.regroup(
            answers.tasks(), inject.ChooseAnswers(grid, plan.answers, seed, stage)
        )
        answers = self._step(
            "select_long", answers, curate.ApplyDecisions(chosen), settings=[chosen]
        )
        answers = self._decontaminate("recheck_long", answers, "exhaustive")
        return self._step(
            "inject", answers, inject.InjectNeedles(grid, seed), rows=_HAYSTACK_ROWS, parts="sweeps"
        )
