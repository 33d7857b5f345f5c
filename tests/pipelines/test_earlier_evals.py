"""The evals of a version stay in force for the items that later versions add."""

import shutil

import pytest
import yaml

import rewardsmith
from rewardsmith import InputError
from rewardsmith.builds import earlier_evals
from rewardsmith.release.reader import Release
from tests.support.files import FERRY, read_jsonl, sentence, write_jsonl
from tests.support.lineages import precise_if

ADDED = "How do sailors of small boats tell that a storm is coming, when they have no radio?"


def grow(project, version, extends, prompts=12, **changes):
    """Adds a leak of the first version's eval and a fresh prompt, and lists only another eval."""
    write_jsonl(project.recipe.parent / "more.jsonl", [FERRY, ADDED])
    write_jsonl(project.recipe.parent / "other.jsonl", [sentence(20)])
    keys = {"sources": ["more.jsonl"], "evals": ["other.jsonl"], "needles": None} | changes
    subsets, keys["curation"] = precise_if(prompts), {"languages": []}
    subsets["Precise IF"] |= {"min_items": 1, "domains": []}
    return project.build(version=version, extends=extends, subsets=subsets, **keys)


def prompts_of(project, version):
    return {row["base_prompt"] for row in project.rows(version).values()}


def evals_of(project, version):
    inputs = Release.open(project.release(version)).manifest.inputs
    return {one.name for one in inputs if one.role == "eval"}


def test_added_items_pass_the_evals_of_the_whole_chain(small, monkeypatch):
    monkeypatch.chdir(small.recipe.parent)
    write_jsonl(small.recipe.parent / "late.jsonl", [sentence(20, 1)])
    rewardsmith.rebuild(small.release(), small.root, against="late.jsonl")

    grow(small, "2.0.0", "1.0.1")

    assert prompts_of(small, "2.0.0") - prompts_of(small, "1.0.0") == {ADDED}
    assert evals_of(small, "2.0.0") == {"word_problems", "trivia", "late", "other"}
    bundle, empty = small.folder / "bundle", small.folder / "empty"
    rewardsmith.export(small.release("2.0.0"), bundle, format="replay")
    again = rewardsmith.rebuild(bundle, empty, inputs=small.recipe.parent, trust_recipe=True)
    assert again.content_digest == Release.open(small.release("2.0.0")).manifest.content_digest


def test_a_recipe_of_needles_with_no_evals_is_held_to_the_earlier_ones(project):
    answers = read_jsonl(project.recipe.parent / "long_answers.jsonl")
    write_jsonl(project.recipe.parent / "long.jsonl", [answers[0] | {"id": "x", "prompt": FERRY}])
    needles = yaml.safe_load(project.recipe.read_text())["needles"]
    needles |= {"haystacks": ["long.jsonl"], "answers": 9}

    built = project.build(version="2.0.0", extends="1.0.0", evals=[], subsets={}, needles=needles)

    assert {"contaminated": 1} in [count.dropped for count in built.funnel]


@pytest.fixture
def carried(small, monkeypatch):
    """Gives the references that the next version would be checked against, and stops there."""

    class Stop(Exception):
        pass

    def stop(stages, build, *_, **__):
        raise Stop(build.resources.evals.references)

    def run(version="2.0.0", extends="1.0.0", **changes):
        monkeypatch.setattr("rewardsmith.pipelines.build.run_stages", stop)
        with pytest.raises(Stop) as stopped:
            grow(small, version, extends, **changes)
        return {(one.eval, one.text) for one in stopped.value.args[0]}

    return run


def test_an_eval_is_found_by_the_earlier_recipe_without_the_work_folder(small, carried):
    shutil.rmtree(small.work)

    assert ("word_problems", FERRY) in carried()


def test_an_eval_whose_file_has_changed_is_found_in_the_work_folder(small, carried):
    write_jsonl(small.recipe.parent / "word_problems.jsonl", [ADDED])

    found = carried(evals=["word_problems.jsonl"])

    assert {("word_problems (of 1.0.0)", FERRY), ("word_problems", ADDED)} <= found


def test_an_eval_that_is_nowhere_is_named_and_may_be_given_from_a_new_place(small, carried):
    shutil.rmtree(small.work)
    (small.recipe.parent / "word_problems.jsonl").rename(small.recipe.parent / "moved.jsonl")

    with pytest.raises(
        InputError, match=r"not found .*: word_problems \(word_problems.jsonl: 8 rows"
    ):
        carried()
    assert ("moved", FERRY) in carried(evals=["moved.jsonl"])


def test_an_eval_that_a_version_in_between_let_lapse_is_in_force_again(small, carried):
    with pytest.MonkeyPatch.context() as patch:  # as the first release of the package built it
        patch.setattr(earlier_evals, "in_force", lambda _, resources, *__: resources)
        grow(small, "2.0.0", "1.0.0")
    assert evals_of(small, "2.0.0") == {"other"}

    assert ("word_problems", FERRY) in carried("3.0.0", "2.0.0", prompts=13)
    shutil.rmtree(small.release())
    with pytest.raises(InputError, match=r"word_problems \(of 1.0.0\)"):
        carried("3.0.0", "2.0.0", prompts=13)
