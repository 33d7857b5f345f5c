"""A build leaves out a supplied answer set that holds private data."""

from rewardsmith.release.reader import Release
from tests.support.files import write_jsonl
from tests.support.recorded_project import build


def test_a_supplied_answer_set_is_screened_too(tmp_path):
    def answer_set(thing, *correct):
        asked = {"prompt": f"Name a {thing} of ours.", "ref_prompt": f"Name our oldest {thing}."}
        return asked | {"correct": correct, "ref_correct": correct[0], "wrong": ["a", "b", "c"]}

    rows = [answer_set("ship", "Ada", "Grace"), answer_set("client", "Ada", "jane@example.org")]
    write_jsonl(tmp_path / "sets.jsonl", rows)
    ties = {"prompts": 2, "answer_sets": ["sets.jsonl"], "max_trim": 0}

    release = Release.open(build(tmp_path, subsets={"Ties": ties}))

    assert {reply for _, item in release.items() for reply in item.chosen} == {"Ada", "Grace"}
