"""What the search for a skill does on average, over many whole simulated searches."""

from statistics import fmean

from tests.support.skill_world import World, true_gain
from tests.unit.skills.test_skill_search import SEEDS


def test_where_there_is_no_gain_a_lucky_lead_is_not_taken_for_one():
    found = [World(effect=0, seed=seed).search(40)[1].validation for seed in range(10)]

    assert any(search.score > search.plain + 0.03 for search in found)
    assert min(search.p for search in found) > 0.05


def test_early_stopping_saves_half_of_the_calls_and_little_of_the_gain():
    def measure(early_stopping):
        runs = [World(seed=seed).search(early_stopping=early_stopping) for seed in SEEDS]
        calls = sum(search.arena.spent.calls for search, _ in runs)
        best = (search.finalists[record.validation.kind] for search, record in runs)
        return calls, fmean(map(true_gain, best))

    (every, most), (fewer, gain) = measure(False), measure(True)

    assert (fewer < every / 2, gain > most - 0.05) == (True, True)
