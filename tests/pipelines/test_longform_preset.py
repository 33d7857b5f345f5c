"""The preset, end to end against a scripted server."""

from pathlib import Path
from types import SimpleNamespace

import datasets
import pytest

import rewardsmith
from tests.support import long_world
from tests.support.files import read_parquet
from tests.support.long_world import GOLD, grade
from tests.support.server import ScriptedServer


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("longform")
    with ScriptedServer(long_world.play) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MODEL_SERVER", server.url)
        recipe = rewardsmith.init(folder / "recipe", preset="longform")
        planned = rewardsmith.build(recipe, folder, dry_run=True).dry_run
        release = Path(rewardsmith.build(recipe, folder).release)
    return SimpleNamespace(release=release, planned=planned, calls=len(server.seen))


def test_all_five_subsets_are_built_with_true_labels(built):
    items = read_parquet(*built.release.glob("data/*.parquet"))

    assert {item["subset"] for item in items} == {"QA", "RAG", "Chat", "Writing", "Reasoning"}
    for item in items:
        (chosen,), rejected = item["chosen"], item["rejected"]
        assert min(len(text.split()) for text in (chosen, *rejected)) >= 400
        if item["subset"] == "Reasoning":
            endings = [text.endswith(f"{{{GOLD[item['prompt']]}}}") for text in (chosen, *rejected)]
            assert endings == [True, False]
        else:
            assert [grade(text) < grade(chosen) for text in rejected] == [True] * 3
        assert ("Passage:" in item["prompt"]) == (item["subset"] == "RAG")


def test_written_haystacks_fill_the_whole_grid(built):
    needles = read_parquet(*built.release.glob("needle/*.parquet"))

    cells = {(n["haystack_id"], n["length_bucket"], n["position_requested"]) for n in needles}
    assert len(cells) == len(needles) == 3 * 8 * 8
    assert not any(n["chosen"][0].count("The road of the\n") for n in needles)
    assert {n["false_text"] for n in needles if n["kind"] == "topical"} == {long_world.FALSE}


def test_each_config_loads_and_the_card_explains_the_control(built, tmp_path):
    for config in ("default", "needle", "needle_control"):
        assert datasets.load_dataset(str(built.release), config, cache_dir=tmp_path).num_rows[
            "test"
        ]
    card = (built.release / "README.md").read_text()
    assert "keep it out of accuracy" in card
    assert "3 of 3 answers reach every length" in card


def test_the_dry_run_allowed_for_every_call(built):
    assert built.calls < sum(one.calls[1] for one in built.planned.usage)
