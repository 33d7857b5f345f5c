"""Pushes by the real clients, to a stand-in for the Hub."""

import re

import datasets
import fsspec
import pyarrow.parquet as pq
import pytest

import rewardsmith
from rewardsmith import CheckFailed, InputError, RunInterrupted, push
from rewardsmith.release.reader import Release
from tests.support.hub import LOST, refusal
from tests.support.releases_to_push import altered, contents, parquet
from tests.support.server import Raw

REPO = "lab/ties"
TEST, DEV = (f"data/{split}-00000-of-00001.parquet" for split in ("test", "dev"))


def held(hub, revision="main"):
    return {n: data for n, data in hub.repos[REPO].files(revision).items() if n[0] != "."}


def test_a_push_is_one_private_commit_of_the_listed_files_and_a_tag(hub, ties, tmp_path, cli):
    release = altered(ties[0], tmp_path / "r", {"figures/funnel.png": b"\x89PNG", "card.md": ""})
    listed = contents(release)
    (release / "dropped_prompts.jsonl").write_text("{}")

    done = cli("push", release, REPO)

    repo = hub.repos[REPO]
    assert (done.status, done.err) == (0, "")
    assert held(hub, "1.0.0") == listed
    assert repo.private
    assert (hub.writes.count("commit"), repo.tags) == (1, {"1.0.0": repo.branches["main"]})
    assert ".gitattributes" in repo.files()
    assert f"(private), as commit {repo.tags['1.0.0']}" in done.out


def test_versions_with_other_counts_splits_and_shards_each_load_by_tag(hub, ties, tmp_path):
    table = pq.read_table(ties[0] / TEST)
    halves = {
        f"data/test-0000{i}-of-00002.parquet": parquet(half)
        for i, half in enumerate((table[:2], table[2:]))
    }
    push(altered(ties[0], tmp_path / "r", halves | {TEST: None}), REPO)

    second = push(ties[1], REPO)

    counts = [{s.name: s.rows for s in Release.open(r).manifest.splits} for r in ties]
    loaded = [datasets.load_dataset(REPO, revision=r).num_rows for r in ("1.0.0", "2.0.0", None)]
    assert loaded == [*counts, counts[1]]
    assert counts[0]["test"] != counts[1]["test"]
    assert second.deleted == (DEV, *halves)
    assert hub.writes.count("commit") == 2


def test_the_same_rows_again_write_nothing_even_in_other_bytes(hub, ties, tmp_path):
    first, writes = push(ties[0], REPO), hub.writes
    rebuilt = altered(ties[0], tmp_path / "r", {TEST: parquet(pq.read_table(ties[0] / TEST))})

    for release in (ties[0], rebuilt, f"hf:{REPO}@1.0.0"):
        again = push(release, REPO)
        assert (again.is_new, again.commit, again.uploaded) == (False, first.commit, {})
    assert hub.writes == writes


@pytest.mark.parametrize("is_tagged", [True, False])
def test_other_rows_under_a_pushed_version_are_refused(hub, ties, tmp_path, is_tagged):
    push(ties[0], REPO)
    if not is_tagged:
        hub.repos[REPO].tags.clear()

    with pytest.raises(InputError, match=r"1\.0\.0 with other content.*Raise `version`"):
        push(altered(ties[1], tmp_path / "r", version="1.0.0"), REPO)
    assert held(hub) == contents(ties[0])


def test_another_card_under_a_tag_is_refused(hub, ties, tmp_path):
    push(ties[0], REPO)
    reworded = (ties[0] / "README.md").read_text() + "One more line.\n"

    with pytest.raises(InputError, match=r"a different README\.md"):
        push(altered(ties[0], tmp_path / "r", {"README.md": reworded}), REPO)


@pytest.mark.parametrize(("version", "cause"), [("1.1.0", "from 1.0.0"), ("3.0.1", "3.1.0 is")])
def test_a_version_has_to_fit_in_with_those_on_the_hub(hub, ties, tmp_path, version, cause):
    push(ties[0], REPO)
    push(altered(ties[0], tmp_path / "later", version="3.1.0"), REPO)
    hub.repos[REPO].tags["1.0.5"] = next(iter(hub.repos[REPO].commits))  # no release
    del hub.repos[REPO].tags["1.0.5" if version == "1.1.0" else "1.0.0"]
    writes = hub.writes

    with pytest.raises(InputError, match=rf"{cause}.*a major change.*needs version 4\.0\.0"):
        push(altered(ties[1], tmp_path / "r", version=version), REPO)
    assert hub.writes == writes


def test_a_version_with_a_new_column_and_the_one_before_both_load(hub, ties, tmp_path):
    table = pq.read_table(ties[0] / TEST).drop_columns("checklist")
    dev = pq.read_table(ties[0] / DEV).drop_columns("checklist")
    card = re.sub(r"  - name: checklist\n(    .*\n)+", "", (ties[0] / "README.md").read_text())
    older = {TEST: parquet(table), DEV: parquet(dev), "README.md": card}
    repo = hub.add(REPO, contents(altered(ties[0], tmp_path / "r", older)))
    repo.tags["1.0.0"] = repo.branches["main"]

    push(ties[1], REPO)

    loaded = [datasets.load_dataset(REPO, revision=tag)["test"] for tag in ("1.0.0", "2.0.0")]
    assert ["checklist" in one.features for one in loaded] == [False, True]


def test_a_pushed_revision_verifies_until_somebody_edits_it(hub, ties, cli):
    push(ties[0], REPO)
    hub.repos[REPO].commit({TEST: contents(ties[1])[TEST]})

    tagged, main = (cli("verify", place) for place in (f"hf:{REPO}@1.0.0", f"hf:{REPO}"))

    assert (tagged.status, main.status) == (0, 1)
    assert f"{TEST} has changed" in main.out + main.err


@pytest.mark.parametrize("route", ["branch", "commit", "tag"])
def test_an_older_version_leaves_main_alone(hub, ties, tmp_path, route):
    push(altered(ties[1], tmp_path / "ten", version="10.0.0"), REPO)
    main, hub.faults[route] = held(hub), [LOST]
    older = altered(ties[0], tmp_path / "nine", version="9.0.1")

    done = push(older, REPO)

    assert (held(hub), held(hub, "9.0.1")) == (main, contents(older))
    assert "goes on release-9.0.1" in done.warnings[0]


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        *((route, LOST) for route in ("create", "commit", "tag")),
        *((route, refusal(500)) for route in ("info", "create", "refs", "commit", "tag")),
        ("validate", Raw(502, b"<html>Bad gateway</html>")),
    ],
)
def test_a_passing_fault_still_ends_in_one_commit(hub, ties, route, fault):
    hub.faults[route] = [fault]

    done = push(ties[0], REPO)

    assert not hub.faults[route]
    assert len(hub.repos[REPO].commits) == 2  # with the Hub's own first one
    assert held(hub, "1.0.0") == contents(ties[0])
    assert (done.is_new, done.commit) == (True, hub.repos[REPO].tags["1.0.0"])
    assert done.uploaded == {name: len(data) for name, data in contents(ties[0]).items()}


def test_a_rate_limit_is_waited_out_unless_it_is_long(hub, ties):
    hub.faults["commit"] = [refusal(429, RateLimit=f'"api";r=0;t={t}') for t in (30, 240)]

    with pytest.raises(RunInterrupted, match=r"429.*again in 240 seconds"):
        push(ties[0], REPO)

    assert hub.waits == [30]
    assert push(ties[0], REPO).is_new


@pytest.mark.parametrize("route", ["commit", "tag"])
def test_a_lasting_fault_exits_with_3_and_the_next_push_finishes(hub, ties, cli, route):
    hub.faults[route] = [refusal(500, "Internal error")] * 5

    stopped = cli("push", ties[0], REPO)

    assert (stopped.status, hub.repos[REPO].tags) == (3, {})
    assert (len(hub.waits), sorted(hub.waits)) == (4, hub.waits)
    assert "500, Internal error. Run the command again." in stopped.err
    assert cli("push", ties[0], REPO).status == 0
    assert (len(hub.repos[REPO].commits), held(hub, "1.0.0")) == (2, contents(ties[0]))


def test_a_racing_commit_is_seen_and_only_our_files_and_stale_shards_are_deleted(hub, ties):
    push(ties[0], REPO)
    theirs = {"NOTES.md": b"Mine.", "data/train-0.parquet": b"x", "data/test-x/a.parquet": b"y"}
    hub.faults["commit"] = [lambda: hub.repos[REPO].commit(theirs | {"data/test-a.parquet": b"z"})]

    done = push(ties[1], REPO)

    assert held(hub, "2.0.0") == contents(ties[1]) | theirs
    assert done.deleted == (DEV, "data/test-a.parquet")


def test_a_stale_shards_name_is_not_read_as_a_pattern(hub, ties):
    theirs = {"data/test-x/a.parquet": b"y"}
    hub.add(REPO, contents(ties[0]) | theirs | {"data/test-*.parquet": b"z"})

    push(ties[1], REPO)

    assert held(hub, "2.0.0") == contents(ties[1]) | theirs


@pytest.mark.parametrize("last", ["audit/funnel.json", TEST, "manifest.json"])
@pytest.mark.parametrize("has_earlier", [False, True])
def test_a_push_that_stopped_between_the_clients_commits_finishes(hub, ties, has_earlier, last):
    repo = hub.add(REPO, contents(ties[0]) if has_earlier else None)
    repo.commit({DEV: None} | {n: data for n, data in contents(ties[1]).items() if n <= last})

    push(ties[1], REPO)

    assert held(hub, "2.0.0") == contents(ties[1])


def test_a_commit_after_ours_is_not_what_gets_the_tag(hub, ties):
    hub.faults["tag"] = [lambda: hub.repos[REPO].commit({"README.md": b"Edited."})]

    push(ties[0], REPO)

    assert held(hub, "1.0.0") == contents(ties[0])


def test_a_tag_that_a_racer_made_first_does_not_move(hub, ties):
    repo = hub.add(REPO)
    first = repo.branches["main"]
    hub.faults["tag"] = [lambda: repo.tags.update({"1.0.0": first})]

    with pytest.raises(InputError, match="other content"):
        push(ties[0], REPO)
    assert repo.tags == {"1.0.0": first}


def test_a_commit_that_reads_back_wrong_gets_no_tag(hub, ties):
    hub.add(REPO).ignored = {"recipe.yaml"}

    with pytest.raises(CheckFailed, match=r"did not store recipe\.yaml"):
        push(ties[0], REPO)
    assert hub.repos[REPO].tags == {}


@pytest.mark.parametrize(("public", "remedy"), [(False, "Add --public"), (True, "its settings")])
def test_a_repository_keeps_its_visibility(hub, ties, public, remedy):
    hub.add(REPO, private=public)

    with pytest.raises(InputError, match=remedy):
        push(ties[0], REPO, public=public)
    assert hub.writes == []


def test_public_is_asked_for_and_never_won_by_a_race(hub, ties):
    push(ties[0], "lab/open", public=True)
    hub.faults["create"] = [lambda: hub.add(REPO, private=False)]

    with pytest.raises(InputError, match="is public"):
        push(ties[0], REPO)
    assert (hub.repos["lab/open"].private, held(hub)) == (False, {})


@pytest.mark.parametrize("name", ["train.csv", "README.md", "manifest.json"])
def test_a_foreign_data_set_is_left_alone(hub, ties, name):
    hub.add(REPO, {name: b'{"by": "somebody else"}'})

    with pytest.raises(InputError, match=rf"no release \({name}\)"):
        push(ties[0], REPO)
    assert hub.writes == []


def test_a_repository_fresh_from_the_hubs_form_is_empty_enough(hub, ties):
    hub.add(REPO, {"README.md": b"---\nlicense: mit\n---\n", "LICENSE": b"MIT"})

    push(ties[0], REPO)

    assert held(hub) == contents(ties[0]) | {"LICENSE": b"MIT"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "other"}, "holds the benchmark 'ties', not 'other'"),
        ({"files": {"card.md": "Ours."}}, "holds card.md, which no push put there"),
        ({"version": "3.0.0"}, "has a branch called 3.0.0"),
        ({"dev_share": 0.5}, "never changes its split"),
        ({"version": "2.0.0-limit.5"}, "is a trial"),
    ],
)
def test_a_release_that_does_not_belong_is_refused(hub, ties, tmp_path, change, cause):
    repo = hub.add(REPO, contents(ties[0]) | {"card.md": b"Theirs."})
    repo.branches["3.0.0"] = repo.branches["main"]

    with pytest.raises(InputError, match=cause):
        push(altered(ties[1], tmp_path / "r", **change), REPO)
    assert hub.writes == []


@pytest.mark.parametrize("name", ["ties", "a/b/c", "lab/my ties", "lab/ties@1.0.0", "lab/a--b", ""])
def test_a_bad_name_is_refused_before_any_request(hub, ties, cli, name):
    done = cli("push", ties[0], name)

    assert (done.status, "Write OWNER/NAME" in done.err, hub.seen) == (2, True, [])


@pytest.mark.parametrize("token", ["", "expired-0451"])
def test_a_push_needs_a_good_token_and_a_dry_run_needs_none(hub, ties, cli, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)

    done = cli("push", ties[0], REPO)

    assert (done.status, "hf auth login" in done.err, hub.repos) == (2, True, {})
    assert push(ties[0], REPO, dry_run=True).is_new


@pytest.mark.parametrize(
    ("route", "fault", "cause"),
    [
        ("create", refusal(403, "No rights in lab"), "No rights in lab. Check the owner's name"),
        ("validate", Raw(400, {"errors": [{"message": "bad license"}]}), "bad license.*recipe"),
    ],
)
def test_a_refusal_by_the_hub_is_not_tried_again(hub, ties, route, fault, cause):
    hub.faults[route] = [fault]

    with pytest.raises(InputError, match=cause):
        push(ties[0], REPO)


def test_a_dry_run_lists_the_changes_and_writes_nothing(hub, ties, cli):
    hub.add(REPO, contents(ties[0]))

    done = cli("push", ties[1], REPO, "--dry-run")

    lines = [line.split() for line in done.out.splitlines()]
    assert ["upload", TEST, f"{(ties[1] / TEST).stat().st_size:,}", "bytes"] in lines
    assert ["delete", DEV] in lines
    assert "2.0.0 of lab/ties (private). Nothing was written." in done.out
    assert push(ties[0], "lab/new", dry_run=True).commit is None
    assert (done.status, hub.writes) == (0, [])


def test_a_release_at_a_url_goes_up_too(hub, ties):
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/to-push/{name}": data for name, data in contents(ties[1]).items()})

    rewardsmith.push("memory://to-push", REPO)

    memory.rm("/to-push", recursive=True)
    assert held(hub) == contents(ties[1])
