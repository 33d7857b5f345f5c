"""What a server rejected, left empty or cut is no result, and a later run asks for it again."""

import pytest

from rewardsmith import InputError
from rewardsmith.models.asking import Ask
from rewardsmith.models.asking import ask as ask_one
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.client import Client
from rewardsmith.models.protocols import Reply
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.statistics import later_attempts
from tests.support import evaluations
from tests.support.judged import classifier, evaluated, judge
from tests.support.server import Raw, completion, error

TOO_LONG = error(400, code="context_length_exceeded")


def failing(fault, otherwise=lambda _: "OK", on="p"):
    return lambda seen: fault if on in seen.prompt.split() else otherwise(seen)


def counting(count):
    """A server whose every word is three tokens, of which it reports `count`."""
    return lambda seen: completion(
        "[[A]]", usage={"prompt_tokens": count(3 * len(seen.prompt.split()))}
    )


def prompts(*tokens):
    return ["word " * (count // 3) for count in tokens]


def cut(replies):
    return [reply.finish == "prompt_truncated" for reply in replies]


@pytest.fixture
def stored(server, tmp_path):
    """Stores a reply unchecked, as caches of format 1 hold them."""

    def store(prompt, *fields):
        asked = Ask(ChatModel(model=f"openai:m@{server.url}"), prompt, "test")
        CallCache(str(tmp_path)).call(asked).store(Reply(*fields, ""))

    return store


@pytest.mark.parametrize(
    "fault",
    [
        TOO_LONG,
        error(429, "Request too large for m"),
        error(400, code="content_filter"),
        error(403, "Flagged by moderation"),
        completion(""),
        completion(None, "tool_calls"),
    ],
)
def test_a_rejection_is_sent_again_until_it_is_answered(ask, server, fault):
    server.script = failing(fault)
    ask(["q", "p"])
    server.seen.clear()
    assert ask(["q", "p"])[0][1].text == ""
    server.script = lambda _: "whole"

    texts = [ask(["q", "p"], **cap)[0][1].text for cap in ({}, {}, {"max_tokens": 99})]

    assert (texts, [seen.prompt for seen in server.seen]) == (["whole"] * 3, ["p", "p"])


def test_a_reply_that_filled_its_cap_with_thoughts_is_not_paid_for_again(ask, server):
    server.script = lambda _: completion(None, "length")

    assert [ask()[1], ask()[1]] == [1, 0]


def test_of_stored_replies_with_no_ending_only_the_empty_one_is_sent_again(ask, server, stored):
    stored("empty", "", "unknown", 9, 8)
    stored("whole", "42", "unknown", 9, 8)

    replies, _ = ask(["empty", "whole"])

    assert [reply.finish for reply in replies] == ["stop", "stop"]
    assert [seen.prompt for seen in server.seen] == ["empty"]


def test_a_stored_rejection_stands_with_no_server_or_no_key(ask, server, stored):
    stored("p", "", "overflow", 9, 0)
    server.script = lambda _: Raw(None)

    for endpoint in (None, {"key_variable": "REWARDSMITH_UNSET"}):
        assert ask(endpoint=endpoint)[0][0].finish == "overflow"


def test_each_release_keeps_the_reply_that_it_rests_on(server, tmp_path):
    asked = Ask(ChatModel(model=f"openai:m@{server.url}"), "p", "test")

    def run(**options):
        (reply,), calls = Client(str(tmp_path), **options).run([ask_one(asked)])
        return reply.finish, later_attempts(calls.used)

    server.script = failing(TOO_LONG)
    first = run()
    server.script = lambda _: "whole"
    second = run()

    assert (first[0], second[0]) == ("overflow", "stop")
    for built in (first, second):
        assert run(replayed=built[1], may_call=False) == run(replayed=built[1]) == built


@pytest.mark.parametrize(
    ("role", "script"), [("judge", judge(True)), ("reward_model", classifier(3))]
)
def test_a_finished_eval_asks_again_once_the_window_is_wider(
    tmp_path, server, role, script, monkeypatch
):
    evaluations.without_pages(monkeypatch)
    server.script = lambda seen: TOO_LONG if "Question 1" in str(seen.body) else script(seen)
    assert evaluated(tmp_path, server, role) == 0.5
    server.script, server.seen = script, []

    assert (evaluated(tmp_path, server, role), len(server.seen)) == (1, 2)


def test_an_eval_whose_prompts_are_all_refused_names_the_cause(tmp_path, server, monkeypatch):
    evaluations.without_pages(monkeypatch)
    server.script = failing(error(400, "Content Exists Risk"), on="Yes.")

    for _ in range(2):
        with pytest.raises(InputError, match="Content Exists Risk"):
            evaluated(tmp_path, server)


@pytest.mark.parametrize(
    ("count", "sizes", "expected"),
    [
        (lambda n: min(n, 4096), (3000, 4200), [False, True]),
        (lambda n: min(n, 3000), (3030,), [True]),
        (lambda n: min(n, 3777), (900, 3900, 4200), [False, True, True]),
        (lambda n: n if n <= 4096 else 2050, (4200, 3999), [True, False]),
        (lambda n: n, (3000, 4095), [False, False]),
        (lambda n: 1000, (900, 1200, 1500), [False] * 3),
    ],
)
def test_a_count_at_a_ceiling_is_a_cut_and_one_there_by_chance_is_not(
    ask, server, count, sizes, expected
):
    server.script = counting(count)

    assert cut(ask(prompts(*sizes))[0]) == cut(ask(prompts(*sizes))[0]) == expected
    assert sum(seen.prompt in prompts(*sizes) for seen in server.seen) == len(sizes)


def test_ordinary_counts_cost_no_probe(ask, server):
    server.script = counting(lambda n: n)
    sent = prompts(*range(300, 1900, 150))

    assert ask(sent)[1] == len(sent)


def test_cut_prompts_are_sent_again_once_one_probe_shows_a_wider_window(ask, server):
    sent = prompts(4200, 4560, 6000)
    server.script = counting(lambda n: min(n, 4096))
    ask(sent)
    assert ask(sent)[1] == 1

    server.script = counting(lambda n: min(n, 5000))
    assert (cut(ask(sent)[0]), ask(sent)[1]) == ([False, False, True], 1)
    server.script = counting(lambda n: n)
    assert (cut(ask(sent)[0]), ask(sent)[1]) == ([False] * 3, 0)


@pytest.mark.parametrize(
    "script", [counting(lambda n: min(n, 4096)), counting(lambda n: n), lambda _: Raw(None)]
)
def test_a_cut_that_was_stored_unnoticed_does_not_count(ask, server, stored, script):
    (prompt,) = prompts(4500)
    stored(prompt, "[[B]]", "stop", 4096, 5)
    server.script = script

    (reply,), _ = ask([prompt])

    assert (reply.text, reply.finish) != ("[[B]]", "stop")
