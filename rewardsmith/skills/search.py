"""Eval-Skill's two stages for one subset: first a workflow, then principles on top of it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from rewardsmith.models.asking import gather
from rewardsmith.schemas.evaluation import Case, Key
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.skills import SkillKind, SkillSettings, SubsetSkill, Validation
from rewardsmith.skills import folder
from rewardsmith.skills.arena import PLAIN, Arena, SkillText
from rewardsmith.skills.contest import Contest, with_skill
from rewardsmith.skills.cuts import Sides
from rewardsmith.skills.writer import Rollout, Writer
from rewardsmith.text.hashing import Draws

T = TypeVar("T")
# The lead in accuracy that is worth more calls: about the standard error of 50 validation cases,
# and of one batch.
_LEAD, _BATCH_LEAD = 0.06, 0.19
Reviser = Callable[[SkillText, Sequence[Rollout], int], Awaitable[SkillText | None]]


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


class Search:
    """The search for one subset's skill. `models` has a judge, a strong judge and a writer."""

    def __init__(
        self,
        sides: Sides,
        models: Mapping[str, ChatModel],
        settings: SkillSettings,
        seed: int,
        note: Callable[[str], None],
    ) -> None:
        self.sides, self.settings, self.seed = sides, settings, seed
        self.report: Callable[[str], None] = lambda step: note(f"{sides.subset}: {step}")
        self.arena = Arena(models["judge"], settings, seed)
        self.strong = Arena(models["strong judge"], settings, seed)
        self.writer = Writer(models["writer"], sides.subset, settings, seed)
        self.finalists: dict[SkillKind, SkillText] = {}

    async def run(self) -> SubsetSkill:
        """Fills in `finalists`, and returns the record that says whether the best one ships."""
        record = SubsetSkill(
            verdict="refused",
            reason=self.sides.shortfall(self.settings),
            settings=self.settings,
            seed=self.seed,
            writer=self.writer.model.name,
            cut=self.sides.cut,
        )
        if record.reason:
            return record
        self.report(self.sides.described)
        cases, least = self.sides.writing, self.settings.min_confidence
        confidences = await gather(map(self.writer.explain, cases))
        trusted = [case for case, stated in zip(cases, confidences, strict=True) if stated >= least]
        batches = _chunks(trusted, self.settings.batch)
        if branches := await self._workflows(batches):
            self.finalists["workflow"] = branches[0]
            if (full := await self._full(branches, batches)) not in branches:
                self.finalists["full"] = full
            record.validation = await self._validation()
        record.doubted = [case.id for case in cases if case not in trusted]
        # Replies arrive in any order, so the causes are sorted.
        record.malformed = dict(Counter(sorted(self.writer.malformed.elements())))
        roles = {"judge": self.arena.spent, "strong judge": self.strong.spent}
        record.spent = roles | {"writer": self.writer.spent}
        record.reason = self._objection(record)
        record.verdict = "no_gain" if record.reason else "shipped"
        record.file = None if record.reason else folder.file_name(self.sides.subset)
        return record

    def _objection(self, record: SubsetSkill) -> str:
        """Says why no skill ships. It is empty if one does."""
        if not (found := record.validation):
            is_unsure = len(record.doubted) == len(self.sides.writing)
            what = (
                "explained no gold label with enough confidence" if is_unsure else "gave no skill"
            )
            faults = ", ".join(f"{n:,} {why}" for why, n in Counter(record.malformed).most_common())
            remedy = f" Its replies: {faults}. Check its `max_tokens`, or use a stronger one."
            return f"The writer {what}.{remedy if faults else ''}"
        if found.score > found.plain and found.p <= self.settings.risk:
            return ""
        return (
            "No skill beat the plain judge on validation by more than luck: the best of "
            f"{found.candidates} scored {found.score:.1%} against {found.plain:.1%}."
        )

    async def _best(self, skills: Sequence[SkillText]) -> SkillText:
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
            if revised := await revise(skill, shown, attempt):
                (skill,) = await self.arena.race([skill, revised], batch, _BATCH_LEAD)
        return skill

    async def _local_workflow(self, batch: Sequence[Case]) -> SkillText | None:
        """Drafts a workflow from the strong judge's rollouts, and revises it from the judge's."""
        rankings = await self.strong.rollouts(PLAIN, [(case, 0) for case in batch])
        if not (draft := await self.writer.draft(list(zip(batch, rankings, strict=True)))):
            return None
        revisions = self.settings.rounds - 2  # the first round drafts, and the last only scores
        return await self._improved(draft, batch, revisions, self.writer.revise, True)

    async def _workflows(self, batches: Sequence[Sequence[Case]]) -> list[SkillText]:
        """Returns the branches, the best first."""
        settings, validation = self.settings, self.sides.validation
        self.report(f"drafting workflows on {len(batches):,} batches")
        local = _distinct(await gather(map(self._local_workflow, batches)))
        if not local:
            return []
        drawn = Draws(self.seed, self.sides.subset, "local skills").shuffled(local)
        explored = await self.writer.explore(drawn[: settings.local_skills])
        # Local skills make up for any that the writer failed to give.
        candidates = _distinct([*explored, *drawn])[: settings.workflows]
        self.report(f"selecting among {len(candidates):,} workflows")
        blends = settings.branches > 2  # a blend takes two others
        top = await self.arena.race(candidates, validation, _LEAD, settings.branches - blends)
        blend = await self.writer.blend(top) if blends and len(top) > 1 else None
        best = await self._best(branches := _distinct([*top, blend]))
        others = [branch for branch in branches if branch != best]
        if settings.early_stopping:
            others = [s for s in others if self.arena.could_lead(s, best, validation, _LEAD)]
        return [best, *others]

    async def _principles(
        self, branch: SkillText, batches: Sequence[Sequence[Case]]
    ) -> list[SkillText]:
        """Returns a skill for each batch whose failures taught the branch something."""
        revisions, revise = self.settings.rounds - 1, self.writer.add_principles
        local = await gather(
            self._improved(branch, batch, revisions, revise, False) for batch in batches
        )
        # Each of the others holds the bare workflow already.
        return _distinct([skill for skill in local if skill != branch]) or [branch]

    async def _merged(self, skills: Sequence[SkillText], sample: int) -> SkillText:
        """Merges skills a few at a time, in the order that `sample` draws, until one is left."""

        async def merge(group: Sequence[SkillText]) -> SkillText:
            return (len(group) > 1 and await self.writer.merge(group, sample)) or group[0]

        level = Draws(self.seed + sample, self.sides.subset, "merge order").shuffled(skills)
        while len(level) > 1:
            level = await gather(map(merge, _chunks(level, self.settings.merge_width)))
        return level[0]

    async def _full(
        self, branches: Sequence[SkillText], batches: Sequence[Sequence[Case]]
    ) -> SkillText:
        """Returns the best skill that has principles on top of a branch."""
        self.report(f"drawing principles from failures on {len(branches)} branches")
        local = await gather(self._principles(branch, batches) for branch in branches)
        self.report("merging principles")
        merged = await gather(self._merged(skills, 0) for skills in local)
        best = await self._best(merged)
        skills, samples = local[merged.index(best)], range(1, self.settings.samples)
        others = await gather(self._merged(skills, sample) for sample in samples)
        return await self._best([best, *others])

    async def _validation(self) -> Validation:
        """Tests the best finalist against the plain judge, allowing for how many were tried."""
        self.report("holding the best skill against the plain judge")
        best, cases = await self._best(list(self.finalists.values())), self.sides.validation
        plain, guided = (
            partial(with_skill, self.arena, s, self.settings.trials) for s in (PLAIN, best)
        )
        contest = await Contest.run(cases, {"plain": plain, "skill": guided})
        found, candidates = contest.measured(self.seed), len(self.arena.tried_on(cases[0]))
        gain = found["skill"].gain
        return Validation(
            kind=next(kind for kind, skill in self.finalists.items() if skill == best),
            score=found["skill"].score,
            plain=found["plain"].score,
            p=min(gain.p / 2 * candidates, 1) if gain and gain.score > 0 else 1,
            candidates=candidates,
            no_verdict={method: tested.no_verdict for method, tested in found.items()},
            unanswered=len(cases) - len(contest.cases),
        )
