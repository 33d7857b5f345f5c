"""The search for a skill, on a simulated judge and writer."""

from collections import Counter

import pytest

from rewardsmith.models.protocols import Reply
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.skills import SkillSettings
from rewardsmith.skills import contest, cuts
from rewardsmith.skills.arena import Arena
from rewardsmith.text.hashing import draw
from tests.support.asking import answered_by
from tests.support.evaluations import case
from tests.support.files import sentence
from tests.support.skill_world import BAD_METHOD, HARMFUL, HELPFUL, World

SEEDS = range(4)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_helpful_lines_are_found_and_the_harmful_ones_rejected(seed):
    search, found = World(seed=seed).search()

    best = search.finalists[found.validation.kind]
    tried = (skill for case in search.sides.writing for skill in search.arena.tried_on(case))
    offered = {line for skill in tried for line in skill.splitlines()}
    assert offered & {*HARMFUL, BAD_METHOD}
    assert not any(line in best for line in (*HARMFUL, BAD_METHOD))
    assert sum(line in best for line in HELPFUL) >= 2
    assert (found.validation.kind, found.validation.p < 0.05) == ("full", True)


def test_the_papers_numbers_shape_the_search():
    asked = []

    class Recording(World):
        def writer(self, prompt, sample):
            asked.append(prompt)
            return super().writer(prompt, sample)

    search, found = Recording().search(200, early_stopping=False)

    def cases_in(words):
        return [prompt.count("<judged_case>") for prompt in asked if words in prompt]

    def skills_in(words):
        return [prompt.count("<judging_guidance>") for prompt in asked if words in prompt]

    assert len(cases_in("Explain the gold label")) == 100
    assert sum(cases_in("Draft a workflow")) == 100 - len(found.doubted) < 100
    assert max(cases_in("Draft a workflow")) == max(skills_in("Merge them")) == 4
    assert (len(skills_in("Explore 5 workflows")), skills_in("Blend them")) == (1, [2])
    assert found.validation.candidates == 5 + 1 + 7
    shown = [p.split("<judged_case>")[1:] for p in asked if "Add or refine" in p]
    assert max(one.count("<judged_rollout>") for own in shown for one in own) == 2
    assert not any("which is right" in one for own in shown for one in own)
    doubted = {case.prompt for case in search.sides.writing if case.id in found.doubted}
    assert not any(text in p for p in asked if "Explain" not in p for text in doubted)
    assert 10_000 < search.arena.spent.calls < 13_000


def test_the_right_reply_moves_through_the_slots_and_starts_in_any():
    arena = Arena(ChatModel(model="hf:judge"), SkillSettings(), 0)

    class AlwaysFirst(World):
        def judge(self, prompt, sample):
            return "[[A]]"

    outcomes = [AlwaysFirst().run(arena.outcome("", case(n), 4)) for n in range(40)]

    slots = [[trial.order.index(0) for trial in one.trials] for one in outcomes]
    assert all(sorted(own) == [0, 1, 2, 3] for own in slots)
    assert min(Counter(own[0] for own in slots).values()) >= 4
    assert {one.scores[0] for one in outcomes} == {0.25}


def test_of_two_skills_that_tie_the_earlier_wins():
    class Perfect(World):
        def judge(self, prompt, sample):
            return "[[{}]]".format(prompt.partition(">\nreply 0")[0][-1])

    arena, cases = Arena(ChatModel(model="hf:judge"), SkillSettings(), 0), [case(1), case(2)]

    assert Perfect().run(arena.race(["b", "a"], cases, 0)) == ["b"]


@pytest.mark.parametrize(
    ("text", "finish", "cause"),
    [
        ("", "stop", "empty or refused"),
        ("<skill>It goes on and", "length", "cut off"),
        ("", "content_filter", "empty or refused"),
        ("<skill></skill>", "stop", "not a skill"),
        ("I'm sorry, but I can't help with that.", "stop", "not a skill"),
        ("word " * 4000, "stop", "not a skill"),
        ("Confidence: 99", "stop", "no confidence"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("share", [1, 0.5])
def test_a_weak_writers_replies_are_counted_and_ship_nothing(text, finish, cause, share):
    class Weak(World):
        def reply(self, role, prompt, sample):
            is_weak = role == "writer" and draw(sample, prompt, "weak") < share
            return Reply(text, finish, 1, 1, "") if is_weak else super().reply(role, prompt, sample)

    _, record = Weak().search(8, trials=1, min_confidence=0)

    assert (record.verdict, record.malformed[cause] > 0) == ("no_gain", True)


def test_a_refused_rubric_leaves_its_case_out_and_is_not_taken_for_an_empty_one():
    arena, cases = Arena(ChatModel(model="hf:judge"), SkillSettings(), 0), [case(1), case(2)]

    def reply(asked):
        is_refused = asked.purpose == "rubrics" and "prompt 1" in asked.prompt
        return (
            Reply("", "server_refused", 0, 0, "")
            if is_refused
            else Reply("[[A]]", "stop", 1, 1, "")
        )

    test = answered_by(reply, contest.on_test(arena, cases, {"Math": "Check."}))

    (caution,) = contest.cautions(test, {})
    assert test.cases == cases[1:]
    assert caution.startswith("1 test items are left out")


def test_a_seeded_cut_keeps_every_copy_of_a_test_prompt_from_learning():
    prompts = [sentence(12, n) for n in range(60)]
    math = [case(n, prompt=text, cluster=text) for n, text in enumerate(prompts)]
    copies = [f"{text} Thanks" for text in prompts[:20]]
    chat = [case(n, "Chat", prompt=text, cluster=text) for n, text in enumerate(copies)]
    ties = [case("ref:0", "Ties")]

    found, again = (
        cuts.sides(c, None, SkillSettings(), 1) for c in (math + chat + ties, chat + math[::-1])
    )

    tested = {c.prompt.removesuffix(" Thanks") for own in found.values() for c in own.test}
    learned = [c for own in found.values() for c in own.writing + own.validation]
    assert (list(found), len(found["Math"].test)) == (["Chat", "Math"], 20)
    assert not tested & {c.prompt.removesuffix(" Thanks") for c in learned}
    assert found["Math"].cut.near_test + len(found["Math"].prompt_ids) == 40
    assert found["Math"].cut == again["Math"].cut
    assert found["Math"].cut != cuts.sides(math + chat, None, SkillSettings(), 2)["Math"].cut
