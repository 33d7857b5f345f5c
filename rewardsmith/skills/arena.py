"""Trying skills on cases, and giving up early on those that are clearly losing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rewardsmith.errors import RunInterrupted
from rewardsmith.models.asking import gather
from rewardsmith.schemas.evaluation import Case, Key, Outcome
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.skills import SkillSettings, Spent
from rewardsmith.scoring.scorers import judges
from rewardsmith.scoring.scorers.judges import Ranking
from rewardsmith.text.hashing import Draws

Skill = str
"""Its Markdown. The empty one is the plain judge."""
Unit = tuple[Case, int]
"""A case, and the number of a trial."""

PLAIN = ""
LEFT_OUT = "are left out, as a call failed. A rerun asks again, unless the server refused it."
_STEP = 25  # the most verdicts on each skill between two looks at the standings
# A skill is dropped when this many standard errors of luck would not put it in front.
_LUCK = 1.5


def units(cases: Sequence[Case], trials: int) -> list[Unit]:
    """Every case once before any case twice, as cases differ more than trials do."""
    return [(case, trial) for trial in range(trials) for case in cases]


def answered(cases: Sequence[Case], outcomes: Iterable[Outcome]) -> list[Case]:
    """Those on which no call failed, since an outage on one side would pass for a gain."""
    failed = {
        one.key
        for one in outcomes
        if "transport" in (*one.failures, *(trial.failure for trial in one.trials))
    }
    if kept := [case for case in cases if case.key not in failed]:
        return kept
    raise RunInterrupted("A call failed on every case. Check the server, then run it again.")


def no_verdict(outcomes: Sequence[Outcome]) -> float:
    trials = [trial for outcome in outcomes for trial in outcome.trials]
    return sum(trial.pick is None for trial in trials) / len(trials)


def _could_lead(own: Sequence[bool], rival: Sequence[bool], lead: float) -> bool:
    """Paired, so only the verdicts on which they differ carry noise. One more is assumed."""
    differing = sum(a != b for a, b in zip(own, rival, strict=True))
    return bool(sum(own) - sum(rival) + _LUCK * (differing + 1) ** 0.5 > lead * len(own))


@dataclass
class Arena:
    """One judge, and every trial that it has made."""

    judge: ChatModel
    settings: SkillSettings
    seed: int
    _made: dict[tuple[Skill, Key, int], Ranking] = field(default_factory=dict)

    @property
    def spent(self) -> Spent:
        """A greedy judge answers each order once, however many trials show it."""
        replies = {
            (skill, key, trial if self.judge.temperature else one.trial.order): one.reply
            for (skill, key, trial), one in self._made.items()
        }
        tokens = sum(reply.prompt_tokens + reply.completion_tokens for reply in replies.values())
        return Spent(calls=len(replies), tokens=tokens)

    async def _trial(self, skill: Skill, case: Case, trial: int) -> Ranking:
        """The right reply moves on by one slot in each trial, from a slot of the case's own."""
        if (key := (skill, case.key, trial)) not in self._made:
            orders = judges.orders(case, self.seed)
            start = Draws(self.seed, f"{case.subset}\0{case.id}", "first slot")
            lap, slot = divmod(trial, len(orders))
            order = orders[(start.between(0, len(orders) - 1) + slot) % len(orders)]
            self._made[key] = await judges.rank(
                case, self.judge, order, skill=skill or None, sample=lap
            )
        return self._made[key]

    async def rollouts(self, skill: Skill, wanted: Sequence[Unit]) -> list[Ranking]:
        return await gather(self._trial(skill, *unit) for unit in wanted)

    async def _marks(self, skill: Skill, wanted: Sequence[Unit]) -> list[bool]:
        """A trial with no verdict is wrong, with a skill or without."""
        return [one.winner == 0 for one in (await self.rollouts(skill, wanted))]

    async def outcome(self, skill: Skill, case: Case, trials: int) -> Outcome:
        return judges.ranked(case, (await self.rollouts(skill, units([case], trials))))

    async def probe(self, skill: Skill, cases: Sequence[Case]) -> list[tuple[Case, Ranking]]:
        """All the trials or, with early stopping, those up to the first with a failure, or two."""
        most = self.settings.trials
        for trials in range(1, min(most, 2) + 1) if self.settings.early_stopping else [most]:
            wanted = units(cases, trials)
            found = await self.rollouts(skill, wanted)
            if any(one.winner != 0 for one in found):
                break
        return [(case, one) for (case, _), one in zip(wanted, found, strict=True)]

    async def race(
        self, skills: Sequence[Skill], cases: Sequence[Case], lead: float, keep: int = 1
    ) -> list[Skill]:
        """The `keep` most accurate, best first. Of two that tie, the earlier wins.

        To stay in the race against an earlier skill, a later one must be able to win by `lead`.
        """
        order = {skill: place for place, skill in enumerate(dict.fromkeys(skills))}
        alive, every = list(order), units(cases, self.settings.trials)
        step = min(_STEP, len(cases)) if self.settings.early_stopping else len(every)
        for end in range(step, len(every) + step, step):
            if len(alive) <= keep:
                break
            found = await gather(self._marks(skill, every[:end]) for skill in alive)
            marks = dict(zip(alive, found, strict=True))
            alive.sort(key=lambda skill: (-sum(marks[skill]), order[skill]))
            last = alive[keep - 1]
            alive[keep:] = [
                skill
                for skill in alive[keep:]
                if _could_lead(marks[skill], marks[last], lead if order[skill] > order[last] else 0)
            ]
        return alive[:keep]

    def could_lead(self, skill: Skill, rival: Skill, cases: Sequence[Case], lead: float) -> bool:
        """By the trials that both have made so far."""
        keys = [(case.key, trial) for case, trial in units(cases, self.settings.trials)]
        shared = [key for key in keys if all((one, *key) in self._made for one in (skill, rival))]
        own, theirs = ([self._made[one, *k].winner == 0 for k in shared] for one in (skill, rival))
        return _could_lead(own, theirs, lead)

    def tried_on(self, case: Case) -> set[Skill]:
        return {skill for skill, key, _ in self._made if key == case.key} - {PLAIN}
