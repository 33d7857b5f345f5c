"""Builds, rebuilds and audits whose server is replaced, or takes a prompt that it once rejected."""

import pytest

import rewardsmith
from rewardsmith.release.reader import Release
from tests.support import world
from tests.support.files import edit_recipe, sample_recipe, sentence, words, write_jsonl
from tests.support.server import Raw, ScriptedServer, completion, error

TOO_LONG = error(400, code="context_length_exceeded")


def named(name, script):
    return lambda seen: Raw(200, completion(script(seen)).body | {"model": name})


def texts(built):
    return {text for _, item in Release.open(built.release).items() for text in item.replies}


def assert_rebuild(tmp_path, *builds):
    for number, built in enumerate(builds):
        again = rewardsmith.rebuild(built.release, tmp_path / f"again-{number}")
        assert again.content_digest == built.content_digest


def test_a_later_build_has_what_the_first_was_refused_and_both_rebuild(tmp_path, server):
    recipe = sample_recipe(tmp_path / "in", generators=[f"openai:m@{server.url}"])

    def narrow(seen):
        is_refused = seen.body["seed"] % 4 == 0 and seen.prompt != "Reply with OK."
        return TOO_LONG if is_refused else world.play(seen)

    server.script = narrow
    first = rewardsmith.build(recipe, tmp_path / "out")
    answered = {(s.prompt, s.body["seed"]) for s in server.seen if narrow(s) is not TOO_LONG}
    server.script, server.seen = world.play, []

    second = rewardsmith.build(edit_recipe(recipe, version="2.0.0"), tmp_path / "out")

    assert texts(second) - texts(first)
    assert not answered & {(seen.prompt, seen.body["seed"]) for seen in server.seen}
    assert_rebuild(tmp_path, first, second)


def test_a_build_takes_no_reply_of_another_server_and_both_rebuild(tmp_path, server):
    recipe = sample_recipe(tmp_path / "in", generators=[f"openai:m@{server.url}"])
    server.script = named("step-100", world.play)
    first = rewardsmith.build(recipe, tmp_path / "out")

    with ScriptedServer(named("step-200", lambda seen: f"Now {world.play(seen)}")) as other:
        edit_recipe(recipe, version="2.0.0", generators=[f"openai:m@{other.url}"])
        second = rewardsmith.build(recipe, tmp_path / "out")

    assert {text[:4] for text in texts(second)} == {"Now "}
    assert_rebuild(tmp_path, first, second)


@pytest.fixture
def settled(audit, tmp_path):
    item = words(100)
    against = write_jsonl(tmp_path / "eval.jsonl", [" ".join(item)])
    prompts = [f"{sentence(30, 1)} {' '.join(item[40:])}"]
    return lambda server: audit(prompts, against, judge=f"openai:m@{server.url}")[1][0]["verdict"]


def test_an_audit_asks_another_judge_of_the_same_name_afresh(settled, server):
    server.script = named("step-100", lambda _: "DIFFERENT")

    with ScriptedServer(named("step-200", lambda _: "SAME")) as other:
        assert [settled(server), settled(other)] == ["clean", "contaminated"]


def test_a_finished_audit_sends_a_rejected_pair_again(settled, server):
    server.script = lambda seen: "OK" if seen.prompt == "Reply with OK." else TOO_LONG
    assert settled(server) == "suspect"
    server.script = lambda _: "SAME"

    assert settled(server) == "contaminated"
