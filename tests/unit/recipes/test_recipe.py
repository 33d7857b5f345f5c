import os

import pytest

import rewardsmith
from rewardsmith.recipes import load
from tests.support.files import sample_recipe

IF = "Precise IF"
URL = "http://127.0.0.1:9/v1"
SERVED = f"openai:m@{URL}"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"sorces": []}, "unknown key 'sorces'. Did you mean 'sources'?"),
        ({"curation": {"aftr": "2026-01-01"}}, "curation: unknown key 'aftr'"),
        ({"evals": ["trivia.csv#feild=question"]}, "evals[0]: unknown key 'feild'"),
        ({"version": 1.0}, "Write it as 1.0.0"),
        ({"name": "../up"}, "name: '../up' will not do"),
        ({"evals": []}, "evals"),
        ({"evals": ["absent.csv"]}, "absent.csv does not exist"),
        ({"evals": ["${REWARDSMITH_UNSET}/x.csv"]}, "REWARDSMITH_UNSET"),
        ({"card": "absent.md"}, "absent.md does not exist"),
        ({"generators": ["SmolLM2"]}, "hf:NAME"),
        ({"generators": ["openai:m@http://me:pw@localhost/v1"]}, "may hold no password"),
        (
            {"generators": [SERVED], "endpoints": [{"url": URL, "key_variable": "sk-1"}]},
            "not the key",
        ),
        ({"generators": [SERVED], "endpoints": [{"url": f"{URL}2"}]}, "no model uses the endpoint"),
        ({"generators": [SERVED], "budget": {"cost": 5}}, "add m's"),
        ({"generators": [SERVED], "judges": [f"{SERVED}2"]}, "two models are called 'm'"),
        ({"subsets": {"Factuality": {"prompts": 1}}, "judges": [SERVED]}, "needs two judges"),
        ({"subsets": {"Safety": {"prompts": 1}}}, "needs a judge"),
        ({"subsets": {"Focus": {"prompts": 1, "rewriter": SERVED}}}, "`judges` to check"),
        ({"subsets": {"Math": {"prompts": 1, "generators": ["m"]}}}, "not among the `generators`"),
        ({"subsets": {"Math": {"prompts": 1, "waive": {"shortest": ""}}}}, "Math.waive.shortest"),
        ({"subsets": {"Ties": {"prompts": 1, "families": ["primes"]}}}, "Did you mean 'prime'?"),
        ({"subsets": {"Mine": {"prompts": 1, "use": "absent:Mine"}}}, "Cannot import absent:Mine"),
        ({"sources": ["prompts.jsonl#gold_field=answer"]}, "has no column 'answer'"),
        ({"completions": ["long_answers.jsonl#score_field=id,right_from=1"]}, "`wrong_up_to`"),
        ({"subsets": {"QA": {"prompts": 1}}}, "QA needs a judge"),
        ({"needles": {"haystacks": ["x"], "kinds": ["topical"], "writer": SERVED}}, "add `judges`"),
        ({"reviews": "absent.jsonl"}, "absent.jsonl do not exist"),
        ({"generators": None}, "add `generators` or `completions`"),
        ({"subsets": {"precise-if": {"prompts": 1}}}, "Did you mean 'Precise IF'?"),
        ({"subsets": {IF: {"prompts": 1, "constraints": ["punctuation:no_coma"]}}}, "no_comma"),
        ({"generators": ["hf:/a/final", "hf:/b/final"]}, "rename one"),
        ({"subsets": {IF: {"prompts": 1, "domains": ["cooking"]}}}, "unknown 'cooking'"),
        ({"subsets": {IF: {"prompts": 1, "sources": ["chat"]}}}, "Did you mean 'chats'?"),
        ({"decontamination": {"bands": 20, "rows": 8}}, "unknown key 'bands'"),
        ({"decontamination": {"threshold": 0.6, "suspect": 0.7}}, "suspect must not be above"),
        ({"needles": {"haystacks": ["prompts.jsonl"]}}, "response_field"),
        (
            {"needles": {"haystacks": ["long_answers.jsonl"], "positions": [1.5]}},
            "needles.positions[0]",
        ),
    ],
)
def test_a_mistake_is_named_in_a_short_message(tmp_path, cli, changes, expected):
    done = cli("build", sample_recipe(tmp_path, **changes), "--out", tmp_path / "out")

    assert done.status == 2
    assert expected in done.err
    assert len(done.err.splitlines()) <= 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name: [a\n", "line 2"),
        ("evals: [a]\nevals: [b]\n", "'evals' is given twice"),
        ("", "is not a recipe"),
    ],
)
def test_bad_yaml_is_refused(tmp_path, text, expected):
    (tmp_path / "recipe.yaml").write_text(text)

    with pytest.raises(rewardsmith.InputError, match=expected):
        load.load(tmp_path / "recipe.yaml")


def test_a_variable_is_relative_to_the_shell_and_a_path_to_the_recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDSMITH_DATA", "data")

    loaded = load.load(rewardsmith.init(tmp_path, preset="public"))

    assert loaded.recipe.evals[0].path == os.path.abspath("data/evals")
    assert "${REWARDSMITH_DATA}" in loaded.text


def test_init_can_be_repeated_and_overwrites_nothing(tmp_path, cli):
    assert [cli("init", tmp_path).status, cli("init", tmp_path).status] == [0, 0]
    (tmp_path / "card.md").write_text("mine")

    assert cli("init", tmp_path).status == 2
    assert (tmp_path / "card.md").read_text() == "mine"
    assert "Did you mean 'sample'?" in cli("init", tmp_path, "--preset", "sampel").err
