"""What the recipe in someone else's release may do without the user's trust."""

import pytest
import yaml

from rewardsmith.builds import earlier_evals, published_recipes
from rewardsmith.recipes import load
from rewardsmith.recipes.variables import Variables

MINE = {"prompts": 1, "use": "rules:Rule"}
THEIRS, OURS = "http://theirs.invalid", "http://ours.invalid/v1"


def risk(may_call=False, known=(), folder="/project", inputs=None, **keys):
    recipe = {"name": "t", "version": "1.0.0", "evals": ["e.jsonl"], "extends": "0.1.0"}
    recipe |= {"sources": ["p.jsonl"], "completions": ["r.jsonl"]} | keys
    given = Variables(dict(known), needs_servers=may_call)
    loaded = load.parse(yaml.safe_dump(recipe), folder, "recipe", given)
    return published_recipes.risk(loaded, given, inputs, may_call)


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    for name, value in {"KEY": "made-up", "DATA": "s3://ours/data", "SERVER_1": OURS}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        ({"subsets": {"Mine": MINE}}, "imports the code rules:Rule"),
        ({"subsets": {"options": MINE}}, "imports"),
        ({"subsets": {"Math": {"prompts": 1, "verifier": "rules:same"}}}, "imports"),
        ({"needles": {"haystacks": ["h.jsonl"], "spacy_pipeline": "theirs"}}, "imports"),
        (
            {"subsets": {"Precise IF": {"prompts": 1, "verifiers": {
                "arguments": {"use": "rules:check", "wording": "Be brief."}}}}},
            "imports",
        ),
        ({"evals": [THEIRS + "/${KEY}.jsonl"]}, "value of ${KEY}"),
        ({"evals": ["simplecache::" + THEIRS + "/${KEY}"]}, "value of ${KEY}"),
        ({"evals": ["${AT}/${KEY}"], "known": {"AT": THEIRS}}, "value of ${KEY}"),
        ({"evals": ["in/${KEY}"], "folder": THEIRS}, "value of ${KEY}"),
        ({"extends": "${KEY}/1.0.0", "folder": THEIRS}, "value of ${KEY}"),
        ({"evals": ["e#path=hf:lab/e,revision=${KEY}"]}, "value of ${KEY}"),
        ({"evals": ["${SERVER_1}.theirs.invalid/e.jsonl"]}, "value of ${SERVER_1}"),
        ({"evals": [{"path": "hf:lab/e", "revision": "${KEY}"}]}, "value of ${KEY}"),
        ({"generators": ["hf:${KEY}/model"]}, "value of ${KEY}"),
        ({"generators": ["openai:m@" + THEIRS + "/${KEY}"]}, "value of ${KEY}"),
        ({"generators": ["openai:${KEY}@${SERVER_1}"]}, "value of ${KEY}"),
        ({"evals": ["s3://theirs/e.jsonl"]}, "with your credentials (s3)"),
        ({"extends": "sftp://theirs.invalid/t"}, "with your credentials (sftp)"),
        ({"folder": "s3://theirs"}, "with your credentials"),
        ({"generators": [f"openai:m@{THEIRS}"], "may_call": True}, f"what it reads to {THEIRS}"),
        (
            {"generators": ["openai:m@${AT}"], "known": {"AT": THEIRS}, "may_call": True},
            f"what it reads to {THEIRS}",
        ),
        (
            {"generators": ["openai:m@${SERVER_1}"], "may_call": True,
             "endpoints": [{"url": "${SERVER_1}", "key_variable": "KEY"}]},
            f"the key in KEY to {OURS}",
        ),
    ],
)  # fmt: skip
def test_what_needs_trust(keys, found):
    assert found in risk(**keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"evals": ["${DATA}/e.jsonl", "by/${KEY}/e.jsonl", "hf:lab/e", f"{THEIRS}/e.jsonl"]},
        {"folder": "s3://ours", "inputs": "s3://ours/"},
        {"generators": ["openai:m@${SERVER_1}"], "may_call": True},
        {"generators": [{"model": "hf:lab/m", "system": f"Say {THEIRS}/${{KEY}}"}]},
        {"generators": [f"openai:m@{THEIRS}"],
         "endpoints": [{"url": THEIRS, "key_variable": "KEY"}]},
    ],
)  # fmt: skip
def test_what_needs_none(keys):
    assert risk(**keys) is None


@pytest.mark.parametrize(
    "path", ["http://127.0.0.1:9/${KEY}.jsonl", "hf:someone/${KEY}", "sftp://127.0.0.1:9/e.jsonl"]
)
def test_an_earlier_recipe_is_not_followed_where_it_would_send_a_secret(
    path, tmp_path, monkeypatch
):
    monkeypatch.setenv("KEY", "secret")

    assert earlier_evals.safe_sources(path, str(tmp_path), {}) == []
