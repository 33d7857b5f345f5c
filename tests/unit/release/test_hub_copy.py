"""Opening a release that is on the Hub."""

from pathlib import Path

import pytest

from rewardsmith import InputError, RunInterrupted, push
from rewardsmith.models.hub import offline
from rewardsmith.release.reader import Release
from tests.support.hub import LOST, refusal
from tests.support.releases_to_push import contents

PLACE, TEST = "hf:lab/ties@1.0.0", "data/test-00000-of-00001.parquet"


@pytest.fixture
def repo(hub, ties):
    made = hub.add("lab/ties", contents(ties[0]) | {"weights.bin": b"large"})
    made.tags["1.0.0"] = made.branches["main"]
    made.commit(contents(ties[1]))
    return made


def test_only_the_revisions_release_is_downloaded_and_quietly(hub, repo, ties, capfd):
    hub.faults["info"] = [refusal(503), LOST]

    assert contents(Path(Release.open(PLACE).url)) == contents(ties[0])
    assert Release.open("hf:lab/ties").manifest.version == "2.0.0"
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("hf:lab/absent", "no such data set, or it is private"),
        ("hf:lab/ties@9.0.0", "no such tag, branch or commit"),
        ("hf:ties", "Write OWNER/NAME"),
    ],
)
def test_a_wrong_place_gets_one_line(repo, place, cause):
    with pytest.raises(InputError, match=rf"\A.*{cause}.*\Z"):
        Release.open(place)


def test_a_private_or_gated_release_says_how_to_get_in(repo, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(InputError, match=r"private.*hf auth login"):
        Release.open(PLACE)

    repo.private, repo.gated = False, True
    with pytest.raises(InputError, match=r"gated\. Accept its terms"):
        Release.open(PLACE)


@pytest.mark.parametrize("files", [{}, {"manifest.json": b'{"files": {"train.csv": "0"}}'}])
def test_another_data_set_is_not_downloaded(hub, files):
    hub.add("lab/other", files | {"train.csv": b"a,b"})

    with pytest.raises(InputError, match=r"not a (release|Rewardsmith manifest)"):
        Release.open("hf:lab/other")
    assert not any("train.csv" in request for request in hub.seen)


def test_a_later_format_asks_for_an_upgrade_before_its_files_are_downloaded(hub, repo, ties):
    repo.commit({"manifest.json": b'{"format_version": 2}'})

    with pytest.raises(InputError, match="Upgrade Rewardsmith"):
        Release.open("hf:lab/ties")
    with pytest.raises(InputError, match="Upgrade Rewardsmith"):
        push(ties[0], "lab/ties")
    assert not any(".parquet" in request for request in hub.seen)


@pytest.mark.parametrize("name", [TEST, "manifest.json"])
def test_a_copy_damaged_in_the_cache_is_replaced(repo, ties, name):
    Path(Release.open(PLACE).path(name)).write_bytes(b"rot")

    with offline(True), pytest.raises(InputError, match="This machine's cache"):
        Release.open(PLACE)
    assert contents(Path(Release.open(PLACE).url)) == contents(ties[0])


def test_damage_on_the_hub_is_left_for_the_reader_to_report(repo):
    repo.commit({"README.md": b"Edited.", TEST: None})

    release = Release.open("hf:lab/ties")

    assert release.damage("README.md") == "has changed since it was published"
    assert release.damage(TEST) == "is missing"


def test_the_cache_answers_only_when_offline_is_asked_for(hub, repo):
    online = Release.open(PLACE)
    hub.faults["info"] = [refusal(500)] * 5

    with offline(True):
        assert Release.open(PLACE) == online
    with pytest.raises(RunInterrupted, match="Run the command again"):
        Release.open(PLACE)
