"""Tries skills on cases, and gives up early on those that are clearly losing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rewardsmith.models.asking import gather
from rewardsmith.schemas.evaluation import Case, Key, Outcome
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.skills import SkillSettings, Spent
from rewardsmith.scoring.scorers import judges
from rewardsmith.scoring.scorers.judges import Ranking
from rewardsmith.text.hashing import Draws

SkillText = str
"""Its Markdown. The empty one is the plain judge."""
_Unit = tuple[Case, int]
"""A case, and the number of a trial."""

PLAIN = ""
_STEP = 25  # the most verdicts on each skill between two looks at the standings
# A skill is dropped when this many standard errors of luck would not put it in front.
_LUCK = 1.5


def _units(cases: Sequence[Case], trials: int) -> list[_Unit]:
    """Lists every case once before any case twice, as cases differ more than trials do."""
    return [(case, trial) for trial in range(trials) for case in cases]


def _could_lead(marks: Sequence[bool], rival: Sequence[bool], lead: float) -> bool:
    """Says whether luck could give a lead. Only differing verdicts, and one more, are noise."""
    differing = sum(a != b for a, b in zip(marks, rival, strict=True))
    return bool(sum(marks) - sum(rival) + _LUCK * (differing + 1) ** 0.5 > lead * len(marks))


@dataclass
class Arena:
    """One judge, and every trial that it has made."""

    judge: ChatModel
    settings: SkillSettings
    seed: int
    _made: dict[tuple[SkillText, Key, int], Ranking] = field(default_factory=dict, init=False)

    @property
    def spent(self) -> Spent:
        """Counts calls and tokens. A greedy judge answers each order once, whatever the trials."""
        replies = {
            (skill, key, trial if self.judge.temperature else ranking.trial.order): ranking.reply
            for (skill, key, trial), ranking in self._made.items()
        }
        tokens = sum(reply.prompt_tokens + reply.completion_tokens for reply in replies.values())
        return Spent(calls=len(replies), tokens=tokens)

    async def _trial(self, skill: SkillText, case: Case, trial: int) -> Ranking:
        """Runs a trial. The right reply moves on a slot each time, from one drawn for the case."""
        if (key := (skill, case.key, trial)) not in self._made:
            orders = judges.orders(case, self.seed)
            start = Draws(self.seed, f"{case.subset}\0{case.id}", "first slot")
            lap, slot = divmod(trial, len(orders))
            order = orders[(start.between(0, len(orders) - 1) + slot) % len(orders)]
            request = judges.ranking_request(case, self.judge, order, skill or None, sample=lap)
            self._made[key] = await judges.rank(request, order)
        return self._made[key]

    async def rollouts(self, skill: SkillText, wanted: Sequence[_Unit]) -> list[Ranking]:
        return await gather(self._trial(skill, *unit) for unit in wanted)

    async def _marks(self, skill: SkillText, wanted: Sequence[_Unit]) -> list[bool]:
        """Marks each trial. One with no verdict is wrong, with a skill or without."""
        return [ranking.winner == 0 for ranking in await self.rollouts(skill, wanted)]

    async def outcome(self, skill: SkillText, case: Case, trials: int) -> Outcome:
        return judges.ranked(case, await self.rollouts(skill, _units([case], trials)))

    async def probe(self, skill: SkillText, cases: Sequence[Case]) -> list[tuple[Case, Ranking]]:
        """Runs all the trials or, with early stopping, those up to the first failure, or two."""
        most = self.settings.trials
        for trials in range(1, min(most, 2) + 1) if self.settings.early_stopping else [most]:
            wanted = _units(cases, trials)
            found = await self.rollouts(skill, wanted)
            if any(ranking.winner != 0 for ranking in found):
                break
        return [(case, ranking) for (case, _), ranking in zip(wanted, found, strict=True)]

    async def race(
        self, skills: Sequence[SkillText], cases: Sequence[Case], lead: float, keep: int = 1
    ) -> list[SkillText]:
        """Returns the `keep` most accurate skills, best first. Of two that tie, the earlier wins.

        To stay in the race against an earlier skill, a later one must be able to win by `lead`.
        """
        order = {skill: place for place, skill in enumerate(dict.fromkeys(skills))}
        alive, every = list(order), _units(cases, self.settings.trials)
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

    def could_lead(
        self, skill: SkillText, rival: SkillText, cases: Sequence[Case], lead: float
    ) -> bool:
        """Says whether a skill could still lead, by the trials that both have made so far."""
        keys = [(case.key, trial) for case, trial in _units(cases, self.settings.trials)]
        shared = [key for key in keys if all((side, *key) in self._made for side in (skill, rival))]
        marks, rivals = (
            [self._made[side, *k].winner == 0 for k in shared] for side in (skill, rival)
        )
        return _could_lead(marks, rivals, lead)

    def tried_on(self, case: Case) -> set[SkillText]:
        """Returns the skills that have judged a case."""
        return {skill for skill, key, _ in self._made if key == case.key} - {PLAIN}
