"""Eval-Skill's two stages for one subset: first a workflow, then principles on top of it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rewardsmith.models.asking import gather
from rewardsmith.schemas.evaluation import Case, Key
from rewardsmith.schemas.skills import SkillKind, SkillSettings, Validation
from rewardsmith.scoring.statistics import paired
from rewardsmith.skills.arena import PLAIN, Arena, SkillText, answered, no_verdict
from rewardsmith.skills.cuts import Sides
from rewardsmith.skills.writer import Rollout, Writer
from rewardsmith.text.hashing import Draws

T = TypeVar("T")
# The lead in accuracy that is worth more calls: about the standard error of 50 validation cases,
# and of one batch.
_LEAD, _BATCH_LEAD = 0.06, 0.19
Reviser = Callable[[SkillText, Sequence[Rollout], int], Awaitable[SkillText | None]]


@dataclass(frozen=True)
class SearchResult:
    doubted: list[Case]
    finalists: dict[SkillKind, SkillText]
    """Empty if the writer left nothing to choose from."""
    validation: Validation | None = None


def _chunks(things: Sequence[T], size: int) -> list[Sequence[T]]:
    return [things[start : start + size] for start in range(0, len(things), size)]


def _distinct(skills: Sequence[SkillText | None]) -> list[SkillText]:
    return list(dict.fromkeys(filter(None, skills)))


def _first(rollouts: Sequence[Rollout], each: int) -> list[Rollout]:
    """Keeps at most `each` rollouts of a case."""
    seen, kept = Counter[Key](), []
    for case, ranking in rollouts:
        seen[case.key] += 1
        if seen[case.key] <= each:
            kept.append((case, ranking))
    return kept


@dataclass(frozen=True)
class Search:
    sides: Sides
    arena: Arena
    strong: Arena
    """The judge of each batch's first round."""
    writer: Writer
    settings: SkillSettings
    seed: int
    report: Callable[[str], None]

    async def run(self) -> SearchResult:
        cases = self.sides.writing
        self.report(self.sides.described)
        confidences = await gather(map(self.writer.explain, cases))
        least = self.settings.min_confidence
        doubted = [case for case, stated in zip(cases, confidences, strict=True) if stated < least]
        batches = _chunks([case for case in cases if case not in doubted], self.settings.batch)
        if not (branches := (await self._workflows(batches))):
            return SearchResult(doubted, {})
        finalists: dict[SkillKind, SkillText] = {"workflow": branches[0]}
        if (full := (await self._full(branches, batches))) not in branches:
            finalists["full"] = full
        self.report("holding the best skill against the plain judge")
        best = await self._fittest(list(finalists.values()))
        kind = next(kind for kind, skill in finalists.items() if skill == best)
        return SearchResult(doubted, finalists, await self._validation(best, kind))

    async def _fittest(self, skills: Sequence[SkillText]) -> SkillText:
        return (await self.arena.race(skills, self.sides.validation, _LEAD))[0]

    async def _improved(
        self,
        skill: SkillText,
        batch: Sequence[Case],
        revisions: int,
        revise: Reviser,
        shows_all: bool,
    ) -> SkillText:
        """Revises a skill. A revision takes over only if it strictly wins on this batch."""
        for attempt in range(revisions):
            rollouts = await self.arena.probe(skill, batch)
            if not (failures := [rollout for rollout in rollouts if rollout[1].winner != 0]):
                break
            shown = (
                _first([*failures, *rollouts], 1)
                if shows_all
                else _first(failures, self.settings.failures_per_case)
            )
            if revised := (await revise(skill, shown, attempt)):
                (skill,) = await self.arena.race([skill, revised], batch, _BATCH_LEAD)
        return skill

    async def _local_workflow(self, batch: Sequence[Case]) -> SkillText | None:
        rankings = await self.strong.rollouts(PLAIN, [(case, 0) for case in batch])
        if not (draft := (await self.writer.draft(list(zip(batch, rankings, strict=True))))):
            return None
        revisions = self.settings.rounds - 2  # the first round drafts, and the last only scores
        return await self._improved(draft, batch, revisions, self.writer.revise, True)

    async def _workflows(self, batches: Sequence[Sequence[Case]]) -> list[SkillText]:
        """Returns the branches, the fittest first."""
        settings, validation = self.settings, self.sides.validation
        self.report(f"drafting workflows on {len(batches):,} batches")
        local = _distinct(await gather(map(self._local_workflow, batches)))
        if not local:
            return []
        drawn = Draws(self.seed, self.writer.subset, "local skills").shuffled(local)
        explored = await self.writer.explore(drawn[: settings.local_skills])
        # Local skills make up for any that the writer failed to give.
        candidates = _distinct([*explored, *drawn])[: settings.workflows]
        self.report(f"selecting among {len(candidates):,} workflows")
        blends = settings.branches > 2  # a blend takes two others
        top = await self.arena.race(candidates, validation, _LEAD, settings.branches - blends)
        blend = await self.writer.blend(top) if blends and len(top) > 1 else None
        best = await self._fittest(branches := _distinct([*top, blend]))
        others = [branch for branch in branches if branch != best]
        if settings.early_stopping:
            others = [s for s in others if self.arena.could_lead(s, best, validation, _LEAD)]
        return [best, *others]

    async def _principles(
        self, branch: SkillText, batches: Sequence[Sequence[Case]]
    ) -> list[SkillText]:
        revisions, revise = self.settings.rounds - 1, self.writer.add_principles
        local = await gather(
            self._improved(branch, batch, revisions, revise, False) for batch in batches
        )
        # Each of the others holds the bare workflow already.
        return _distinct([skill for skill in local if skill != branch]) or [branch]

    async def _merged(self, skills: Sequence[SkillText], sample: int) -> SkillText:
        async def merge(group: Sequence[SkillText]) -> SkillText:
            return (len(group) > 1 and (await self.writer.merge(group, sample))) or group[0]

        level = Draws(self.seed + sample, self.writer.subset, "merge order").shuffled(skills)
        while len(level) > 1:
            level = await gather(map(merge, _chunks(level, self.settings.merge_width)))
        return level[0]

    async def _full(
        self, branches: Sequence[SkillText], batches: Sequence[Sequence[Case]]
    ) -> SkillText:
        self.report(f"drawing principles from failures on {len(branches)} branches")
        local = await gather(self._principles(branch, batches) for branch in branches)
        self.report("merging principles")
        merged = await gather(self._merged(skills, 0) for skills in local)
        best = await self._fittest(merged)
        skills, samples = local[merged.index(best)], range(1, self.settings.samples)
        others = await gather(self._merged(skills, sample) for sample in samples)
        return await self._fittest([best, *others])

    async def _validation(self, best: SkillText, kind: SkillKind) -> Validation:
        """Tests the best skill against the plain judge, allowing for how many were tried."""
        every, trials = self.sides.validation, self.settings.trials
        both = await gather(
            gather(self.arena.outcome(skill, case, trials) for case in every)
            for skill in (best, PLAIN)
        )
        cases = answered(every, [*both[0], *both[1]])
        keys = {case.key for case in cases}
        guided, plain = (
            [outcome for outcome in outcomes if outcome.key in keys] for outcomes in both
        )
        gain, candidates = (
            paired.difference(cases, guided, plain),
            len(self.arena.tried_on(every[0])),
        )
        return Validation(
            kind=kind,
            score=paired.score(cases, guided),
            plain=paired.score(cases, plain),
            p=min(gain.p / 2 * candidates, 1) if gain.score > 0 else 1,
            candidates=candidates,
            no_verdict={"plain": no_verdict(plain), "skill": no_verdict(guided)},
            unanswered=len(every) - len(cases),
        )
