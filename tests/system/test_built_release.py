"""A release from a real build, with the real encoders, through every command that reads one."""

import datasets

import rewardsmith
from tests.support.files import EVAL


def build(folder):
    folder.mkdir()
    (folder / "eval.jsonl").write_bytes(EVAL.read_bytes())
    (folder / "recipe.yaml").write_text(
        "{name: ties, version: 1.0.0, dev_share: 0.4, evals: [eval.jsonl], "
        "subsets: {Ties: {prompts: 12}}}"
    )
    return rewardsmith.build(folder / "recipe.yaml", folder / "releases").release


def test_a_build_writes_nothing_to_the_hub_and_its_twin_is_the_same_release(tmp_path, request):
    first = build(tmp_path / "a")
    hub = request.getfixturevalue("hub")  # only now, as the first build may download the encoders
    second = build(tmp_path / "b")
    assert hub.writes == []

    assert [rewardsmith.push(release, "lab/ties").is_new for release in (first, second)] == [
        True,
        False,
    ]
    assert rewardsmith.verify("hf:lab/ties@1.0.0").problems == ()
    assert rewardsmith.diff(second, "hf:lab/ties@1.0.0").bump is None
    exported = rewardsmith.export("hf:lab/ties", tmp_path / "out", format="rewardbench2")
    assert exported.rows == len(datasets.load_dataset("lab/ties", revision="1.0.0", split="test"))
