"""Later versions of a benchmark: the bump that each needs, what it keeps, and `diff`."""

import json

import pytest

import rewardsmith
from rewardsmith import InputError
from tests.support.files import write_jsonl
from tests.support.lineages import precise_if


def reasons(project, old, new):
    found = rewardsmith.diff(project.release(old), project.release(new))
    return {(row.change, row.reason) for row in found.rows}


def test_the_card_alone_is_a_patch_and_costs_no_call(small, model):
    (small.recipe.parent / "card.md").write_text("Reworded by its author.")
    with pytest.raises(InputError, match=r"card's text\. It needs version 1\.0\.1"):
        small.build()

    small.build(version="1.0.1")

    found = rewardsmith.diff(small.release(), small.release("1.0.1"))
    assert (found.rows, found.bump, found.is_bump_enough, model.requests) == ([], "patch", True, [])
    assert "Reworded by its author." in (small.release("1.0.1") / "README.md").read_text()


def test_a_new_subset_is_minor(small):
    subsets = precise_if(8) | {"Ties": {"prompts": 2}}
    with pytest.raises(InputError, match=r"4 added.*a minor change\. It needs version 1\.1\.0"):
        small.build(version="1.0.1", subsets=subsets, extends="1.0.0")

    small.build(version="1.1.0")

    assert reasons(small, "1.0.0", "1.1.0") == {("added", "new_subset")}
    assert small.rows().items() <= small.rows("1.1.0").items()


def test_an_extension_keeps_every_row_and_adds_even_with_another_seed(project):
    with pytest.raises(InputError, match=r"4 added.*a major change\. It needs version 2\.0\.0"):
        project.build(version="1.1.0", extends="1.0.0", subsets=precise_if(12), seed=7)

    grown = project.build(version="2.0.0")

    new = project.rows("2.0.0")
    assert grown.model_calls == {}  # the refused build's replies were kept
    assert project.rows().items() <= new.items()
    assert len({row["prompt_id"] for row in new.values()}) == len(new) == 12
    assert project.rows(folder="needle") == project.rows("2.0.0", "needle")
    assert reasons(project, "1.0.0", "2.0.0") == {("added", "more_prompts")}
    assert not rewardsmith.verify(grown.release).problems


def test_an_extension_needs_neither_the_work_folder_nor_the_sources(small, tmp_path, model):
    recipe = tmp_path / "next.yaml"
    write_jsonl(tmp_path / "late.jsonl", [next(iter(small.rows().values()))["base_prompt"]])
    keys = {"name": "sample", "version": "2.0.0", "dev_share": 0.3, "evals": ["late.jsonl"]}
    recipe.write_text(json.dumps(keys | {"extends": str(small.release())}))

    made = rewardsmith.build(recipe, tmp_path / "elsewhere")

    assert sum(n for name, n in made.rows.items() if name.startswith("default")) == 7
    assert model.requests == []
    published = tmp_path / "elsewhere" / "sample" / "2.0.0"
    texts = [path.read_text() for path in published.rglob("*.[jym]*")]
    assert len(texts) > 5
    assert not any(str(tmp_path) in text for text in texts)


def test_errata_take_out_an_item_and_a_haystack_and_stay_in_force(project, model):
    item, needle = min(project.rows()), min(project.rows(folder="needle"))
    errata = [{"id": item, "reason": "Both replies obey."}, {"id": needle, "reason": "It is true."}]
    with pytest.raises(InputError, match=r"It needs version 2\.0\.0"):
        project.build(version="1.0.1", errata=errata)

    project.build(version="2.0.0")
    project.build(version="3.0.0", errata=[], extends="2.0.0", subsets=precise_if(9))

    found = rewardsmith.diff(project.release(), project.release("3.0.0"))
    removed = {row.id: (row.reason, row.evidence) for row in found.rows if row.change == "removed"}
    assert project.rows().keys() - project.rows("2.0.0").keys() == {item}
    assert removed[item] == ("erratum", "Both replies obey.")
    assert removed[needle] == ("erratum", "It is true.")
    assert len(project.rows("3.0.0")) == 9
    gone = project.rows()[item]["prompt_id"]
    assert gone not in {row["prompt_id"] for row in project.rows("3.0.0").values()}
    assert "Both replies obey." in (project.release("3.0.0") / "README.md").read_text()


def test_a_leak_that_one_version_removed_does_not_slip_into_the_next(small, tmp_path, model):
    first, second, *_ = small.rows().values()
    late, later = (
        write_jsonl(tmp_path / name / "test.jsonl", [row["base_prompt"]])
        for name, row in (("a", first), ("b", second))
    )
    rewardsmith.rebuild(small.release(), small.root, against=late)
    keys = rewardsmith.diff(small.release(), small.release("2.0.0")).recipe

    assert not [line for line in keys if line.startswith(("sources: ", "subsets: "))]
    assert keys[-1].startswith("sources, curation, generators, subsets: not repeated")
    with pytest.raises(InputError, match=r"1 prompts that 2\.0\.0 left out are back"):
        small.build(version="3.0.0")
    with pytest.raises(InputError, match=r"Extend 2\.0\.0 instead"):
        small.build(extends="1.0.0", subsets=precise_if(12))
    with pytest.raises(InputError, match=r"Extend 2\.0\.0 instead"):
        rewardsmith.rebuild(small.release(), small.root, against=later)
    assert model.requests == []
    rewardsmith.rebuild(small.release("2.0.0"), small.root, against=later)
    small.build(version="4.0.0", extends="3.0.0")
    small.build(version="5.0.0", extends=False, subsets=precise_if(8))

    card = (small.release("3.0.0") / "README.md").read_text()
    grown = {row["prompt_id"] for row in small.rows("4.0.0").values()}
    assert ("| test |" in card, "(after 2.0.0) |" in card, "made in 3.0.0" in card) == (1, 1, 0)
    assert (len(grown), grown & {first["prompt_id"], second["prompt_id"]}) == (12, set())
    assert small.rows("5.0.0") == small.rows()


def test_an_extension_does_not_ignore_a_new_needle_grid(project):
    needles = {"haystacks": ["long_answers.jsonl"], "lengths": [200, 300], "positions": 5}

    with pytest.raises(InputError, match="keep their lengths and positions"):
        project.build(version="1.1.0", extends="1.0.0", needles=needles)


def test_a_mistyped_erratum_is_refused(small):
    with pytest.raises(InputError, match="no item, needle pair, haystack or prompt has the id x1"):
        small.build(version="2.0.0", errata=[{"id": "x1", "reason": "Wrong."}])


def test_the_dev_share_cannot_move_items(small):
    with pytest.raises(InputError, match="never changes its split"):
        small.build(version="2.0.0", dev_share=0.5)


def test_a_version_cannot_slip_in_below_one_that_it_differs_from(small):
    with pytest.raises(InputError, match=r"dev_share"):
        small.build(version="0.9.0", dev_share=1)
    small.build(version="1.2.0", dev_share=0.3, license="mit")

    with pytest.raises(InputError, match=r"It needs version 2\.0\.0"):
        small.build(version="1.1.0", subsets=precise_if(4))


def test_a_removal_quotes_no_eval_text(small):
    leaked = next(iter(small.rows().values()))["base_prompt"]

    small.build(version="2.0.0", evals=small.leak(f"{leaked} Answer as UNQUOTED would."))

    texts = [path.read_text() for path in small.release("2.0.0").rglob("*.[jymt]*")]
    assert len(small.rows("2.0.0")) == 7
    assert not any("UNQUOTED" in text or leaked in text for text in texts)


def test_diff_prints_rows_reasons_recipe_changes_and_the_bump(small, cli):
    small.build(version="2.0.0", subsets=precise_if(4), license="mit")

    done = cli("diff", small.release(), small.release("2.0.0"))
    same = cli("diff", small.release(), small.release(), "--json")

    old, new = set(small.rows()), set(small.rows("2.0.0"))
    assert f"Precise IF {len(new - old)} {len(old - new)} 0".split() in [
        line.split() for line in done.out.splitlines()
    ]
    assert "subsets.Precise IF.prompts: 8 -> 4" in done.out
    assert "license: apache-2.0 -> mit" in done.out
    assert "not_recorded" not in done.out
    assert "Needed bump: major. From 1.0.0, 2.0.0 is enough." in done.out
    assert json.loads(same.out)["bump"] is None
