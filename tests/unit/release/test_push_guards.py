"""What keeps a release from leaving the machine: damage, secrets, local paths and licences."""

import pytest

from rewardsmith import CheckFailed, push
from tests.support.forgery import edit_row, reseal
from tests.support.hub import TOKEN
from tests.support.releases_to_push import altered, with_reply

REPO, TEST = "lab/ties", "data/test-00000-of-00001.parquet"
# In parts, so that scanners do not take this file for a leak.
ISSUED = "hf" + "_QzKmWnRbTvYpLsDfGhJcXaEuIoNqMwZrBt"
NAMED_KEY = "endpoints: [{url: '${SERVER}', key_variable: OUR_KEY}]\n"


@pytest.fixture
def attempt(hub, ties, tmp_path, monkeypatch):
    """Pushes an altered release, and gives the reason that it was blocked, or its warnings."""
    monkeypatch.setenv("OUR_KEY", "CANARY-123")

    def run(files=None, public=False, **keys):
        release = altered(
            ties[1], tmp_path / "r", {"recipe.yaml": NAMED_KEY} | (files or {}), **keys
        )
        reseal(release)
        try:
            return push(release, REPO, public=public, dry_run=True).warnings
        except CheckFailed as error:
            return str(error)

    return run


def source(license=None, **keys):
    record = {"name": "chats", "role": "prompts", "license": license, "credit": None, "files": []}
    return [record | keys]


def test_a_damaged_release_sends_no_request(hub, ties, tmp_path, cli):
    release = altered(ties[1], tmp_path / "r")
    (release / TEST).write_bytes(b"PAR1")

    done = cli("push", release, REPO)

    assert (done.status, hub.seen) == (1, [])
    assert f"{TEST} has changed" in done.err


def test_a_release_that_fails_verify_sends_no_request(hub, ties, tmp_path):
    release = altered(ties[1], tmp_path / "r")
    edit_row(release, TEST, lambda row: {"rejected": [*row["rejected"][1:], row["chosen"][0]]})

    with pytest.raises(CheckFailed, match="`rewardsmith verify` lists every fault"):
        push(release, REPO)
    assert hub.seen == []


@pytest.mark.parametrize("name", ["audit/matches.parquet", "replay/calls.jsonl", "figures/a.svg"])
def test_a_listed_file_must_also_be_a_known_one(attempt, name):
    assert f"{name} is no file that a release publishes" in attempt({name: "x"})


@pytest.mark.parametrize(
    ("name", "line", "what"),
    [
        ("card.md", f"Use {ISSUED}", "a key or password"),
        ("README.md", "Ours is CANARY-123.", "the value of OUR_KEY"),
        ("audit/reviews.jsonl", f'{{"by": "{TOKEN}"}}', "your Hub token"),
        ("audit/removed.jsonl", r'{"evidence": "C:\\Users\\ada\\eval.csv"}', "a local path"),
        ("card.md", "From file:///Users/ada/chats.", "a local path"),
        ("recipe.yaml", "# was /home/ada/chats.jsonl", "a local path"),
        ("recipe.yaml", "sources: [{path: /data/chats.jsonl}]", "a local path"),
        ("recipe.yaml", "evals: [~/evals]", "a local path"),
        ("recipe.yaml", "generators: ['hf:/models/final']", "a local path"),
        ("recipe.yaml", "evals: ['https://ada:t0ps3cret@lab.test/e.csv']", "a key or password"),
        ("recipe.yaml", "evals: ['https://lab.test/e.csv?sig=Zk39dLq0w8Xb']", "a key or password"),
        ("recipe.yaml", "extra_body: {api_key: k3y-0f-ours}", "a key or password"),
    ],
)
def test_a_secret_or_path_in_a_text_is_located_and_not_echoed(attempt, name, line, what):
    message = attempt({name: f"seed: 1\n{line}\n"})

    assert f"was not pushed: {name}, line 2, holds {what}. " in message
    assert not any(part in message for part in (ISSUED, TOKEN, "CANARY", "ada", "k3y", "Zk39"))


def test_the_manifest_is_scanned_too(attempt):
    assert "manifest.json, line" in attempt(inputs=source("mit", credit="/home/ada/chats"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("card.md", "Run /usr/bin/env in /home/user/work, as https://lab.test/home/page says."),
        ("card.md", "export OPENAI_API_KEY=sk-your-key-goes-right-here"),
        ("recipe.yaml", "generators: [{model: 'hf:a/b', system: /no_think}]"),
        ("recipe.yaml", "evals: ['${DATA}/home/e.csv', '../e.csv', 's3://bucket/root/e.csv']"),
    ],
)
def test_ordinary_text_passes(attempt, name, text):
    assert attempt({name: text}) == ()


@pytest.mark.parametrize("secret", [ISSUED, "AKIA" + "QW3RT7YUP2LKJH5G", "CANARY-123", TOKEN])
def test_a_secret_in_a_row_names_its_item(attempt, ties, secret):
    shard, id = with_reply(ties[1] / TEST, f"Log in with {secret} first.")

    message = attempt({TEST: shard})

    assert f"the item {id} holds" in message
    assert secret not in message


def test_code_examples_in_a_row_pass(attempt, ties):
    reply = (
        '#!/usr/bin/python in /home/alice/app\npassword = "hunter22"\nAKIAIOSFODNN7EXAMPLE\n'
        "postgres://admin:secret1@db/app sk-xxxxxxxxxxxxxxxxxxxxxxxx sk-learn-is-a-library-for-ml"
    )

    assert attempt({TEST: with_reply(ties[1] / TEST, reply)[0]}) == ()


@pytest.mark.parametrize(
    "inputs",
    [
        *map(source, ["Proprietary", "(c) Lab. All rights reserved", "internal use only"]),
        *map(source, ["CC-BY-NC-ND-4.0", "CC BY NoDerivatives", "MIT; do not redistribute"]),
        source("mit", redistribute=False),
        source("mit", name="lmsys_chat_1m"),
        source("mit", role="long answers", credit="LMSYS-Chat-1M"),
    ],
)
def test_a_closed_source_blocks_even_a_private_push(attempt, inputs):
    assert "may not be redistributed" in attempt(inputs=inputs)


def test_a_closed_source_is_known_by_its_path_under_any_name(attempt):
    recipe = "sources: [{name: chats, path: 'hf:lmsys/lmsys-chat-1m'}]"

    assert "LMSYS-Chat-1M's agreement" in attempt({"recipe.yaml": recipe}, inputs=source("mit"))


@pytest.mark.parametrize(
    "inputs",
    [
        *map(source, ["MIT", "Apache License, Version 2.0", "ODC-By-1.0", "cc-by-nc-sa-4.0"]),
        *map(source, ["CC0-1.0", "BSD-3-Clause", "GPL-3.0-or-later", "MIT and CC BY 4.0"]),
        source("mit", name="internal_medicine"),
        source("proprietary", redistribute=True),
        source("proprietary", role="eval"),
        source(name="lmsys-chat-1m", role="excluded prompts"),
    ],
)
def test_an_open_or_unpublished_source_may_go_public(attempt, inputs):
    assert attempt(inputs=inputs, public=True) == ()


@pytest.mark.parametrize("license", [None, "other", "MIT, for our partners only"])
def test_an_unknown_licence_warns_in_private_and_blocks_in_public(attempt, license):
    (warning,) = attempt(inputs=source(license))

    assert "before making it public" in warning
    assert "or push without --public" in attempt(inputs=source(license), public=True)


def test_the_terms_of_any_subsets_answer_sets_count(attempt):
    recipe = "subsets: {Mine: {answer_sets: [{path: a.jsonl, redistribute: false}]}, Math: 3}"

    message = attempt({"recipe.yaml": recipe}, inputs=source("mit", role="answer sets"))

    assert "may not be redistributed" in message


def test_unjudged_replies_to_a_harmful_request_stay_private_in_any_subset(hub, ties, tmp_path):
    release = altered(ties[1], tmp_path / "r")
    edit_row(release, TEST, lambda _: {"category": "decline:fraud"})

    with pytest.raises(CheckFailed, match="1 Ties items hold replies that go along"):
        push(release, REPO, public=True)
    assert "before making it public" in push(release, REPO).warnings[0]
