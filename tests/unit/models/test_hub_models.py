"""Which commit a Hub model is loaded at, with a Hub on loopback."""

import pytest

import rewardsmith
from rewardsmith.decontam import classifier
from rewardsmith.models import hub as models_hub
from rewardsmith.models import tokenizer
from tests.support import evaluations, tiny_rewards
from tests.support.hub import refusal
from tests.support.judged import bench


@pytest.fixture
def repo(hub):
    return hub.add("lab/rm", {"config.json": b"{}"}, private=False)


def resolved(work, *, has_results=True, offline=False):
    with models_hub.offline(offline):
        models_hub.keep_commits(str(work), has_results=has_results)
        return models_hub.resolve_revision("lab/rm")


def test_the_encoders_load_at_the_commits_that_the_weights_were_fitted_to(hub):
    fitted = classifier.fitted().revisions

    assert {name: models_hub.resolve_revision(name) for name in fitted} == fitted
    assert not hub.seen


def test_a_new_work_folder_follows_the_branch_and_one_with_results_stays(repo, tmp_path):
    first = resolved(tmp_path / "a", has_results=False)
    second = repo.commit({"README.md": b"new"})

    assert resolved(tmp_path / "b", has_results=False) == second
    assert resolved(tmp_path / "a") == first != second
    assert resolved(tmp_path / "a", has_results=False) == second


def test_the_copy_on_disk_serves_offline_in_an_outage_and_for_unrecorded_results(
    hub, repo, tmp_path
):
    first = resolved(tmp_path / "a", has_results=False)
    repo.commit({"README.md": b"new"})

    assert resolved(tmp_path / "offline", has_results=False, offline=True) == first
    assert resolved(tmp_path / "format 1") == first
    hub.faults["resolve"] = [refusal(503)] * 9
    assert resolved(tmp_path / "outage", has_results=False) == first


def test_one_process_loads_each_commit_of_a_tokenizer(hub, repo):
    counts, words = [], hub.add("lab/words", private=False)
    for merges in ([], [("a", "b")]):
        words.commit(
            {
                "tokenizer.json": tiny_rewards.tokenizer(merges=merges)
                .backend_tokenizer.to_str()
                .encode()
            }
        )
        with models_hub.offline(False):
            counts.append(len(tokenizer.token_starts("hf:lab/words", "ab")))

    assert counts == [2, 1]


def test_each_eval_folder_scores_the_latest_push_even_with_a_shared_work_folder(
    repo, tmp_path, monkeypatch
):
    evaluations.without_pages(monkeypatch)

    def push(seed):
        tiny_rewards.save(tmp_path / "rm", seed=seed)
        return repo.commit({file.name: file.read_bytes() for file in (tmp_path / "rm").iterdir()})

    def scored_at(out):
        done = rewardsmith.evaluate(
            bench(tmp_path), tmp_path / out, reward_model="hf:lab/rm", work=tmp_path / "work"
        )
        return done.results.scorer.settings["revision"]

    first = push(0)
    assert scored_at("a") == first
    second = push(1)

    assert (scored_at("b"), scored_at("a")) == (second, first)
