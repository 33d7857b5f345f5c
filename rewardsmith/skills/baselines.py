"""Judges the test cases plainly, with a rubric for each query, and with the skill."""

from collections.abc import Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rewardsmith.models import guard, templates
from rewardsmith.models.asking import Ask, ask, counting_tokens, gather
from rewardsmith.schemas.evaluation import Case, Key, Outcome
from rewardsmith.schemas.skills import JudgeMethod, Tested
from rewardsmith.scoring.scorers.judges import NO_REPLY
from rewardsmith.scoring.statistics import paired
from rewardsmith.skills.arena import LEFT_OUT, PLAIN, Arena, SkillText, answered, no_verdict


class Judged(NamedTuple):
    outcome: Outcome
    tokens: int
    """For one verdict."""
    has_bad_rubric: bool = False


@dataclass(frozen=True)
class Test:
    cases: list[Case]
    """Those on which no call failed."""
    rows: dict[JudgeMethod, dict[Key, Judged]]
    seed: int

    def outcomes(self, method: JudgeMethod, cases: Sequence[Case]) -> list[Outcome]:
        return [self.rows[method][case.key].outcome for case in cases]

    def measured(self, subset: str | None = None) -> dict[JudgeMethod, Tested]:
        """Returns each method's figures on one subset, or as the mean of them all."""
        cases = [case for case in self.cases if subset in (None, case.subset)]
        plain, found = self.outcomes("plain", cases), dict[JudgeMethod, Tested]()
        for method, rows in self.rows.items() if cases else ():
            outcomes = self.outcomes(method, cases)
            gain = paired.difference(cases, outcomes, plain, seed=self.seed)
            found[method] = Tested(
                score=paired.score(cases, outcomes),
                no_verdict=no_verdict(outcomes),
                tokens_per_item=sum(rows[case.key].tokens for case in cases) / len(cases),
                gain=None if method == "plain" else gain,
            )
        return found

    def cautions(self) -> Iterator[str]:
        rubrics = self.rows["rubric"].values()
        if lost := len(rubrics) - len(self.cases):
            yield f"{lost:,} test items {LEFT_OUT}"
        if bad := sum(row.has_bad_rubric for row in rubrics):
            yield f"{bad:,} of {len(rubrics):,} rubrics were empty or cut off. Raise `max_tokens`."


async def _with_skill(arena: Arena, skill: SkillText, case: Case) -> Judged:
    trials = arena.settings.test_trials
    fresh = Arena(arena.judge, arena.settings, arena.seed)
    outcome, tokens = await counting_tokens(fresh.outcome(skill, case, trials))
    return Judged(outcome, round(tokens / trials))


async def _with_rubric(arena: Arena, case: Case) -> Judged:
    """Judges with a rubric that the judge writes, since the writer must see no test item."""
    prompt = guard.disarmed(case.prompt)
    question = templates.render(__package__, "templates/rubric.jinja", prompt=prompt)
    reply = await ask(Ask(arena.judge, question, "rubrics"))
    if reply.finish in NO_REPLY:
        return Judged(
            Outcome(subset=case.subset, id=case.id, scores=(), failures=("transport",)), 0
        )
    row = await _with_skill(arena, guard.disarmed(reply.text), case)
    tokens = row.tokens + reply.prompt_tokens + reply.completion_tokens
    return Judged(row.outcome, tokens, reply.finish != "stop" or not reply.text)


async def tested(arena: Arena, cases: Sequence[Case], skills: Mapping[str, SkillText]) -> Test:
    scripts: dict[JudgeMethod, Coroutine[Any, Any, list[Judged]]] = {
        "plain": gather(_with_skill(arena, PLAIN, case) for case in cases),
        "rubric": gather(_with_rubric(arena, case) for case in cases),
        "skill": gather(_with_skill(arena, skills[case.subset], case) for case in cases),
    }
    found = await gather(scripts.values())
    rows = {m: {r.outcome.key: r for r in judged} for m, judged in zip(scripts, found, strict=True)}
    return Test(
        answered(cases, [row.outcome for judged in found for row in judged]), rows, arena.seed
    )
