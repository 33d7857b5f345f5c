"""A server that moved keeps its stored results, and another one of the same name gets none."""

import shutil

import pytest

import rewardsmith
from rewardsmith import InputError, RunInterrupted
from rewardsmith.models.chat_identity import identified
from rewardsmith.models.client import Client
from rewardsmith.models.server_identity import MOVED_FROM
from rewardsmith.schemas.models import ChatModel
from rewardsmith.scoring import folder
from tests.support import evaluations
from tests.support.asking import asked
from tests.support.judged import bench, classifier, evaluated, judge
from tests.support.server import Raw, ScriptedServer, completion

LONG = "The first reply answers the question, and the second one does not. " * 3


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    evaluations.without_pages(monkeypatch)


@pytest.fixture
def other():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def met(tmp_path):
    """The revision that a server gets, after which it answers one prompt."""

    def meet(server):
        model = ChatModel(model=f"openai:m@{server.url}")
        revision = identified(model, Client(str(tmp_path)), lambda _: None).revision
        asked(tmp_path, model.model, ["p"], revision=revision)
        return revision

    return meet


def says(text, name=None):
    return lambda _: Raw(200, completion(text).body | ({"model": name} if name else {}))


def lists(**entry):
    return Raw(200, {"data": [{"id": "m"} | entry]})


@pytest.mark.parametrize(
    ("role", "right", "wrong"),
    [
        ("judge", judge(True, "step-100"), judge(False, "step-200")),
        ("reward_model", classifier(3), classifier(-3)),
    ],
)
def test_each_server_gets_its_own_score_and_a_move_costs_one_call(
    tmp_path, server, other, role, right, wrong
):
    server.script, other.script = right, wrong
    assert [evaluated(tmp_path, place, role) for place in (server, other)] == [1, 0]
    server.seen.clear()

    with ScriptedServer(wrong) as moved:
        scores = [evaluated(tmp_path, place, role) for place in (moved, server, moved)]

    assert (scores, len(moved.seen), len(server.seen)) == ([0, 1, 0], 1, 0)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (says(f"{LONG}So [[A]]"), says(f"{LONG}Hence [[A]]"), True),
        (says(LONG, "/job/1/w.gguf"), says(LONG, "/job/2/w.gguf"), True),
        (says("[[A]]", "w-100.gguf"), says("[[A]]", "w-200.gguf"), False),
    ],
)
def test_a_probe_goes_by_the_opening_and_by_the_name_of_the_weights(
    met, server, other, first, second, is_same
):
    server.script, other.script = first, second

    assert (met(server) == met(other)) == is_same


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (says("[[A]]"), says("[[B]]")),
        (says(f"{LONG}[[A]]"), says(f"{LONG}[[B]]")),
        (says("[[A]]", "/runs/a/final"), says("[[A]]", "/runs/b/final")),
        (says(LONG, "one"), says(LONG, "renamed")),
    ],
)
def test_an_unclear_probe_is_for_the_user_to_settle(met, server, other, first, second, monkeypatch):
    server.script, other.script = first, second
    met(server)

    with pytest.raises(InputError, match=f"{MOVED_FROM}={server.url}.*new `revision`"):
        met(other)
    with monkeypatch.context() as patch:
        patch.setenv(MOVED_FROM, server.url)
        assert met(other) is None

    assert (met(other), len(other.seen)) == (None, 1)


def test_a_reward_servers_rounding_is_no_other_model(tmp_path, server, other):
    server.script, other.script = classifier(20), classifier(20.125)

    assert [evaluated(tmp_path, place, "reward_model") for place in (server, other)] == [1, 1]
    assert len(other.seen) == 1
    with ScriptedServer(classifier(21)) as near, pytest.raises(InputError, match="could not tell"):
        evaluated(tmp_path, near, "reward_model")


def test_other_weights_at_one_address_show_in_its_list_of_models(met, server):
    revisions = []
    for root in ("/runs/step-100", "/runs/step-200", "/runs/step-100"):
        server.models, server.script = lists(root=root), says("[[A]]")
        revisions.append(met(server))

    assert revisions[0] == revisions[2] != revisions[1]


def test_a_known_address_needs_no_server_and_a_new_one_does(met, server, other):
    server.models = lists(root="w")
    met(server)
    server.models = other.models = Raw(None)
    server.script = other.script = lambda _: Raw(None)

    assert met(server) is None
    with pytest.raises(RunInterrupted, match=MOVED_FROM):
        met(other)


def test_a_reply_that_names_other_weights_is_not_stored_with_the_old_ones(tmp_path, server):
    server.script = judge(True, "step-100")
    evaluated(tmp_path, server)
    server.script = judge(False, "step-200")

    with pytest.raises(RunInterrupted, match="now answers as 'step-200'"):
        evaluated(tmp_path, server, items=3)

    assert evaluated(tmp_path, server, items=3) == 0


def test_two_servers_of_one_name_in_one_run_share_nothing(tmp_path, server, other):
    models = tuple(ChatModel(model=f"openai:m@{place.url}") for place in (server, other, server))

    judge_, writer, strong = identified(models, Client(str(tmp_path)), lambda _: None)

    assert judge_.revision == strong.revision != writer.revision


def test_replies_with_no_record_of_their_server_serve_the_first_one_met(
    met, server, other, tmp_path
):
    asked(tmp_path, f"openai:m@{server.url}", ["p"])
    shutil.rmtree(tmp_path / "servers-v1")
    other.script = says("unlike it")

    assert (met(server), len(server.seen)) == (None, 1)
    with pytest.raises(InputError, match="could not tell"):
        met(other)


def test_a_dry_run_sends_no_probe(tmp_path, server, other):
    server.script = judge(True)
    evaluated(tmp_path, server)

    rewardsmith.evaluate(
        bench(tmp_path), tmp_path / "out", judge=f"openai:m@{other.url}", dry_run=True
    )

    assert not other.seen


def test_another_scorers_results_are_set_aside_whole(tmp_path, server):
    server.script = judge(True)
    evaluated(tmp_path, server)
    evaluated(tmp_path, server)
    assert not (tmp_path / "out/earlier").exists()
    server.script = judge(False)

    evaluated(tmp_path, server, judge=f"openai:n@{server.url}")

    (earlier,) = (tmp_path / "out/earlier").iterdir()
    kept = folder.read_results(earlier)
    cases, outcomes = folder.read_scores(earlier, kept)
    assert (kept.scorer.name, kept.overall.score, len(cases), len(outcomes)) == ("m", 1, 2, 2)
