"""A reward model behind a scripted server that answers in the shape of vLLM's classify route."""

import math

import pytest

from rewardsmith.errors import InputError, RunInterrupted
from rewardsmith.models import rewards
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.records import Message
from rewardsmith.schemas.rewards import RewardSpec
from tests.support.server import Raw, error

PAIRS = [("hi", "x" * n) for n in (25, 17, 18, 3, 40, 9)]
OVERFLOW = error(400, "This model's maximum context length is 30 tokens. However, you requested 40")


def classified(*outputs, tokens=5):
    """Entries are not in the order of their indexes."""
    data = [{"index": at, "probs": probs} for at, probs in enumerate(outputs)][::-1]
    return Raw(200, {"data": data, "usage": {"prompt_tokens": tokens}})


def by_length(seen):
    logit = len(seen.prompt)
    is_raw = seen.body.get("use_activation") is False
    return classified([logit if is_raw else 1 / (1 + math.exp(-logit))], tokens=logit)


@pytest.fixture
def served(server):
    return lambda **options: rewards.pin(RewardSpec(model=f"openai:rm@{server.url}", **options))


@pytest.fixture
def score(server, served, tmp_path):
    def run(pairs=PAIRS, **options):
        return rewards.backend(served(**options), str(tmp_path)).score_all(pairs)

    server.script = by_length
    return run


def test_raw_logits_come_back_in_order_and_are_asked_for_once(server, score):
    server.latency = 0.05
    expected = [Reward(len(reply), len(reply)) for _, reply in PAIRS]
    assert score(PAIRS * 2, concurrency=3) == (expected * 2, 6)
    assert score() == (expected, 0)
    assert (len(server.seen), server.most_busy) == (6, 3)
    assert server.seen[0].path == "/classify"
    assert server.seen[0].body == {
        "model": "rm",
        "messages": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "x" * 25}],
        "add_generation_prompt": False,
        "add_special_tokens": False,
        "use_activation": False,
    }


def test_a_history_is_sent_before_the_prompt_and_has_scores_of_its_own(server, score):
    pairs = [("hi", "x", (Message("system", "Be brief."),)), ("hi", "x")]

    assert [score(pairs)[1], score(pairs)[1]] == [2, 0]
    assert [[turn["role"] for turn in seen.body["messages"]] for seen in server.seen] == [
        ["system", "user", "assistant"],
        ["user", "assistant"],
    ]


def test_a_server_is_known_by_name_and_revision_and_not_by_address(served):
    moved = rewards.pin(RewardSpec(model="openai:rm@http://127.0.0.1:1/classify", concurrency=2))
    assert moved.identity == served().identity != served(revision="step-200").identity
    assert (moved.name, moved.spec.endpoint.url) == ("rm", "http://127.0.0.1:1")


def test_scores_between_0_and_1_get_a_warning(served, tmp_path):
    usual, negated = (
        rewards.backend(served(lower_is_better=is_lower), str(tmp_path))
        for is_lower in (False, True)
    )
    assert "use_activation" in usual.remarks([0.2, 1.0, None])[0]
    assert "use_activation" in negated.remarks([-0.2, -1.0])[0]
    assert usual.remarks([0.2, 1.5]) == usual.remarks([None]) == []


def test_overflow_has_no_score_and_a_wider_window_asks_only_for_that(server, score):
    server.script = lambda seen: OVERFLOW if len(seen.prompt) > 30 else by_length(seen)
    assert score()[0][3:5] == [Reward(3, 3), Reward(None, 0, 0)]
    server.script = by_length
    assert score()[0][4] == score(max_tokens=64)[0][4] == Reward(40, 40)
    assert [reward.score for reward in score(max_tokens=18)[0]] == [None, 17, 18, 3, None, 9]
    assert len(server.seen) == len(PAIRS) + 1


@pytest.mark.parametrize("fault", [Raw(None), error(502), error(401)])
def test_a_stored_refusal_stands_while_the_server_is_gone(server, score, fault):
    server.script = lambda seen: OVERFLOW if len(seen.prompt) > 30 else by_length(seen)
    first = score()[0]
    server.script = lambda _: fault
    assert score()[0] == first


def test_the_score_is_joined_by_index_and_chosen_by_label(server, score):
    server.script = lambda _: classified([0.3, 0.7], [5, 6])
    assert score(label=1, lower_is_better=True)[0][0].score == -0.7
    for label in (None, 2):
        with pytest.raises(InputError, match=r"2 outputs.*--label"):
            score(label=label)


@pytest.mark.parametrize(
    ("value", "message"),
    [(math.nan, "NaN"), (None, "NaN"), (math.inf, "NaN"), ("1", "no number"), ([1, 2], "a list")],
)
def test_what_is_no_score_is_an_error(server, score, value, message):
    server.faults = [classified([value])]
    with pytest.raises(InputError, match=message):
        score()
    assert score()[1] == len(PAIRS)


def test_passing_faults_are_retried_and_limits_use_no_retry(server, score):
    limits = [error(429, headers={"retry-after-ms": "1"})] * 6
    server.faults = [error(503), Raw(None), Raw(200, "<html>"), Raw(200, {"data": []}), *limits]
    assert score(PAIRS[:1]) == ([Reward(25, 25)], 1)


def test_an_endless_limit_stops_the_run(server, score):
    server.faults = [error(429, headers={"Retry-After": "3600"})]
    with pytest.raises(RunInterrupted, match="keeps requests waiting"):
        score()


def test_a_lasting_fault_stops_the_run_and_nothing_is_paid_twice(server, score):
    server.script = lambda seen: error(500, "crash") if len(seen.prompt) == 3 else by_length(seen)
    with pytest.raises(RunInterrupted, match=r"500: crash.*resumes"):
        score(concurrency=2)
    server.script = by_length
    assert score()[0][3] == Reward(3, 3)
    assert sorted(len(s.prompt) for s in server.seen if len(s.prompt) > 3) == [9, 17, 18, 25, 40]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (error(401, "bad key sk-secret"), InputError, r"refused the key in RM_KEY.*\[key\]"),
        (error(404, "no model rm"), InputError, "Check the name"),
    ],
)
def test_a_bad_key_or_name_costs_one_request(server, score, monkeypatch, fault, kind, message):
    monkeypatch.setenv("RM_KEY", "sk-secret")
    server.script = lambda _: fault
    with pytest.raises(kind, match=message):
        score(key_variable="RM_KEY")
    assert [seen.headers["Authorization"] for seen in server.seen] == ["Bearer sk-secret"]


def test_stored_scores_need_no_key(score, monkeypatch):
    monkeypatch.delenv("RM_KEY", raising=False)
    with pytest.raises(InputError, match="RM_KEY is not set"):
        score(key_variable="RM_KEY")
    assert score()[0] == score(key_variable="RM_KEY")[0]
