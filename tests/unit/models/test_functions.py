"""Reward models that are Python functions."""

import asyncio
import functools
import math
import pickle
import sys
import threading

import numpy as np
import pytest

from rewardsmith import InputError
from rewardsmith.models import rewards
from rewardsmith.schemas.records import Message
from rewardsmith.schemas.rewards import RewardSpec
from rewardsmith.schemas.settings import validated

PAIRS = [("hi", "a"), ("hi", "abc")]


@pytest.fixture
def score(tmp_path, monkeypatch):
    """Returns the scores and the number of calls, from a model that went through a pickle."""
    monkeypatch.chdir(tmp_path)

    def run(model, pairs=PAIRS, **options):
        pinned = rewards.pin(validated(RewardSpec, model=model, **options))
        found, calls = rewards.backend(pickle.loads(pickle.dumps(pinned)), "cache").score_all(pairs)
        return [reward.score for reward in found], calls

    return run


def weighted(prompt, reply, weight=1):
    return weight * len(reply)


async def awaited(prompt, reply):
    await asyncio.sleep(0)
    return len(reply)


class Scaled:
    def __init__(self, weight):
        self.weight, self.lock = weight, threading.Lock()

    def __call__(self, prompt, reply):
        return np.sum(self.weight) * len(reply)


def closure(weight):
    return lambda prompt, reply: weight * len(reply)


def from_a_cell(source):
    exec(source, cell := {"__name__": "__main__", "functools": functools})
    return cell["f"]


@pytest.mark.parametrize(
    "function",
    [
        lambda prompt, reply: len(reply),
        Scaled(1),
        Scaled(1).__call__,
        functools.partial(weighted, weight=1),
        awaited,
        functools.partial(awaited),
        lambda prompt, reply: awaited(prompt, reply),
        lambda prompt, reply: asyncio.run(awaited(prompt, reply)),
        f"py:{__name__}:weighted",
    ],
)
def test_any_callable_scores_each_distinct_reply_once(score, function):
    assert score(function, PAIRS * 2) == ([1, 3, 1, 3], 2)
    assert score(function, lower_is_better=True)[0] == [-1, -3]


def test_without_a_revision_nothing_is_stored_since_a_file_may_have_changed(score, tmp_path):
    def from_file(prompt, reply):
        return float((tmp_path / "weight").read_text())

    for weight in (1, 2):
        (tmp_path / "weight").write_text(str(weight))
        assert score(from_file) == ([weight] * 2, 2)

    spec = RewardSpec(model=from_file)
    assert rewards.pin(spec).identity != rewards.pin(spec).identity
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Scaled,
        lambda n: Scaled(np.array([0] * 2000 + [n] + [0] * 2000)),
        lambda n: Scaled(n).__call__,
        lambda n: functools.partial(weighted, weight=n),
        lambda n: from_a_cell(f"def f(p, r): return {n} * len(r)"),
        lambda n: from_a_cell(f"def f(p, r, w={n}): return w * len(r)"),
        lambda n: from_a_cell(f"W = {{'w': [{n}]}}\ndef f(p, r): return W['w'][0] * len(r)"),
        lambda n: from_a_cell(f"def g(): return {n}\ndef f(p, r): return sum(g() for _ in r)"),
        lambda n: from_a_cell(f"class C: w = {n}\ndef f(p, r): return C.w * len(r)"),
        lambda n: from_a_cell(f"@functools.cache\ndef f(p, r): return {n} * len(r)"),
    ],
)
def test_a_revision_reuses_scores_only_while_the_function_is_unchanged(score, make):
    runs = [score(make(weight), revision="v1") for weight in (1, 2, 1)]

    assert runs == [([1, 3], 2), ([2, 6], 2), ([1, 3], 0)]
    assert score(make(1), revision="v2")[1] == 2


def test_a_module_in_the_current_folder_is_read_again_after_an_edit(score, tmp_path):
    (tmp_path / "my_rm.py").write_text("import my_helper\nf = lambda p, r: my_helper.of(r)")
    runs = []
    for weight in (1, 2, 2):
        (tmp_path / "my_helper.py").write_text(f"def of(r): return {weight} * len(r)")
        runs.append(score("py:my_rm:f", revision="v1"))

    assert runs == [([1, 3], 2), ([2, 6], 2), ([2, 6], 0)]


def test_a_function_gets_the_history_as_an_argument_or_else_in_its_prompt(score):
    seen, pair = [], ("Why?", "So.", (Message("user", "Hi"), Message("assistant", "Hello")))

    score(lambda prompt, reply: seen.append(prompt) or 0, [pair, pair[:2]])
    score(lambda prompt, reply, history: seen.append((prompt, history[1])) or 0, [pair])

    assert seen == [
        "user: Hi\n\nassistant: Hello\n\nuser: Why?",
        "Why?",
        ("Why?", {"role": "assistant", "content": "Hello"}),
    ]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        *[
            (lambda p, r, value=value: value, "returned .* for 'hi'. Return one finite number")
            for value in (math.nan, math.inf, None, "1", [1], np.ones(2), 10**400, 1j)
        ],
        (lambda p, r: 1 / 0, "<lambda> raised ZeroDivisionError on 'hi': division by zero"),
        (lambda p, r: sys.exit(0), "raised SystemExit"),
        (lambda reply: 1, "takes 1 positional argument"),
        ("py:no_such_module:f", "Cannot import py:no_such_module:f.* current folder"),
        ("py:math:pi", "is no function"),
        ("py:math", "py:MODULE:NAME"),
    ],
)
def test_a_bad_function_gets_a_short_error(score, model, words):
    with pytest.raises(InputError, match=words):
        score(model)


def test_an_asynchronous_function_is_limited_retried_and_kept_on_one_loop(score):
    busy, loops, faults = [0], set(), [ConnectionError("reset")]

    async def served(prompt, reply):
        loops.add(asyncio.get_running_loop())
        if faults:
            raise faults.pop()
        busy.append(busy[-1] + 1)
        await asyncio.sleep(0.001)
        busy.append(busy[-1] - 1)
        return 1

    for _ in range(2):
        assert score(served, [("p", str(n)) for n in range(9)], concurrency=3)[1] == 9
    assert (max(busy), len(loops)) == (3, 1)


def test_another_process_never_scores_with_a_namesake_of_a_function_that_was_passed_in(tmp_path):
    # Once the spec is gone, this process holds the function no more than another one would.
    sent = pickle.dumps(rewards.pin(RewardSpec(model=functools.partial(weighted, weight=2))))

    with pytest.raises(InputError, match="name it as py:MODULE:FUNCTION"):
        rewards.backend(pickle.loads(sent), str(tmp_path)).score_all(PAIRS)
