"""Version numbers, and the releases that a release descends from."""

import pytest

import rewardsmith
from rewardsmith.release import origin
from rewardsmith.release.reader import Release
from rewardsmith.release.versions import bumped, covers
from rewardsmith.storage.work import WorkFolder
from tests.support.releases_to_push import altered


@pytest.mark.parametrize(
    ("new", "enough_for"),
    [("0.9.0", 0), ("1.9.3", 0), ("1.9.4", 1), ("1.10.0", 2), ("2.0.0", 3), ("2.9.3", 3)],
)
def test_a_bump_covers_changes_up_to_its_own_size(new, enough_for):
    levels = ["patch", "minor", "major"]

    assert [level for level in levels if covers("1.9.3", new, level)] == levels[:enough_for]
    assert [bumped("1.9.3", level) for level in levels] == ["1.9.4", "1.10.0", "2.0.0"]


def extending(release):
    manifest = Release.open(release).manifest
    keys = {"name", "version", "content_digest", "funnel", "freshness"}
    return [manifest.model_dump(include=keys) | {"hits": {}}]


def versions_from(place, folder):
    return [
        found.version for found in origin.ancestry(Release.open(place), WorkFolder(str(folder)))
    ]


def test_a_release_that_names_itself_as_its_base_has_a_finite_ancestry(ties, tmp_path):
    release = altered(ties[0], tmp_path / "1.0.0", extends=extending(ties[0]))

    assert versions_from(release, tmp_path) == ["1.0.0", "1.0.0"]


def test_a_base_on_the_hub_is_found_by_its_tag(hub, ties, tmp_path):
    second = altered(ties[1], tmp_path / "second", extends=extending(ties[0]))
    for release in (ties[0], second):
        rewardsmith.push(release, "lab/ties")

    assert versions_from("hf:lab/ties@2.0.0", tmp_path) == ["2.0.0", "1.0.0"]
    assert versions_from(second, tmp_path) == ["2.0.0"]
