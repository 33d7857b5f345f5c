"""What early stopping saves in the search for skills, and what it costs. This is a simulation."""

from statistics import fmean, stdev

from rewardsmith.schemas.skills import SkillSettings
from tests.support.skill_world import HARMFUL, HELPFUL, World, true_gain

_SEEDS = 40


def _runs(effect: float, cases: int, early_stopping: bool) -> dict[str, float]:
    calls, gains, shipped = [], [], []
    for seed in range(_SEEDS):
        search, found = World(effect, seed).search(cases, early_stopping=early_stopping)
        assert found.validation
        skill = search.finalists[found.validation.kind]
        is_shipped = found.validation.p <= SkillSettings().risk
        calls.append(search.arena.spent.calls + search.strong.spent.calls)
        gains.append(100 * true_gain(skill, effect) * is_shipped)
        shipped += [skill] * is_shipped
    return {
        "judge calls": round(fmean(calls)),
        "true gain, points": round(fmean(gains), 1),
        "its standard error": round(stdev(gains) / _SEEDS**0.5, 1),
        f"shipped, of {_SEEDS}": len(shipped),
        "helpful lines in those": sum(line in skill for skill in shipped for line in HELPFUL),
        "harmful lines in those": sum(line in skill for skill in shipped for line in HARMFUL),
    }


def savings() -> dict[str, object]:
    """200 cases give the writer and the selection 100 each, as many as each has in the paper."""
    return {
        f"effect {effect}, {cases} cases, {'early stopping' if early else 'every trial'}": _runs(
            effect, cases, early
        )
        for effect, cases in ((1, 200), (1, 100), (0.5, 100), (0, 100))
        for early in (False, True)
    }
