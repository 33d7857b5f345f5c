"""Which replies a row yields, and what of a source may reach a release."""

from dataclasses import replace
from importlib.resources import files

import pytest
import yaml

import rewardsmith
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Answered, Candidate
from rewardsmith.schemas.source import Source
from rewardsmith.sources.locate import locate
from rewardsmith.sources.reader import open_input
from rewardsmith.subsets.recorded import recorded_answers
from rewardsmith.text.hashing import text_id
from tests.support.files import (
    FERRY,
    edit_recipe,
    read_jsonl,
    read_parquet,
    sample_recipe,
    write_jsonl,
)

SCORES = {"score_field": "x", "right_from": 8, "wrong_up_to": 4}


def turns(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


def read(tmp_path, *rows, **keys):
    (location,) = locate(Source(path=str(write_jsonl(tmp_path / "rows.jsonl", rows)), **keys)).found
    (table,) = open_input(location, wanted="replies").tables()
    return arrow.from_table(Answered, table)


def dropped(result, stage):
    return next(count.dropped for count in result.funnel if count.stage == stage)


def test_only_replies_to_the_first_turn_are_its_completions(tmp_path):
    (prompt,) = read(tmp_path, {"messages": turns("q1", "Hm.\n</think>\na1", "q2", "a2")})

    assert [reply.text for reply in prompt.completions] == ["a1"]


@pytest.mark.parametrize(
    ("given", "finish"), [("MAX_TOKENS", "length"), ("abort", "abort"), ("end_turn", "stop")]
)
def test_a_recorded_reply_keeps_its_ending_and_loses_its_checkpoint_path(tmp_path, given, finish):
    row = {"prompt": "q", "response": "a", "finish_reason": given, "model": "/runs/x/step5"}

    ((reply,),) = (prompt.completions for prompt in read(tmp_path, row))

    assert (reply.finish, reply.model) == (finish, "step5")


@pytest.mark.parametrize(
    ("keys", "cell", "labels"),
    [
        ({"label_field": "x"}, [True, " No", None], ["right", "wrong", None]),
        (SCORES, [8, "4.0", 7.9], ["right", "wrong", "unknown"]),
        ({"label_field": "x"}, ["maybe", 1, 0], "unreadable"),
        ({"label_field": "x"}, True, "unreadable"),
        (
            {"label_field": "x", "right_values": "OK|N/A"},
            ["ok", "n/a", "so-so"],
            ["right", "right", "unknown"],
        ),
        (SCORES, ["8,5", 1, 1], ["right", "wrong", "wrong"]),
        (SCORES, ["good", 1, 1], "unreadable"),
    ],
)
def test_recorded_labels_and_scores_are_read_or_refused(tmp_path, keys, cell, labels):
    (prompt,) = read(tmp_path, {"prompt": "q", "response": [*"abc"], "x": cell}, **keys)

    assert (prompt.drop.reason if prompt.drop else [r.label for r in prompt.completions]) == labels


def test_a_star_gathers_a_replys_passages_scores_and_claims(tmp_path):
    claims = [
        {"by": ["[1] https://example.org", "One."], "n": 1, "ok": True},
        {"by": ["One."], "n": 2},
    ]
    row = {"prompt": "q", "answers": {"model-a": {"text": "a", "claims": claims}}}
    keys = {"response_field": "answers.*.text", "model_field": "answers"}
    each = "answers.*.claims[*]"

    (scored,) = read(tmp_path, row, score_field=f"{each}.n", passages_field=f"{each}.by", **keys)
    (labelled,) = read(tmp_path, row, label_field=f"{each}.ok", **keys)

    assert (scored.passages, scored.completions[0].score) == (("One.",), 1.5)
    assert (labelled.completions[0].model, labelled.completions[0].label) == ("model-a", "unknown")


@pytest.mark.parametrize(
    ("keys", "cell"),
    [({"label_field": "x", "right_values": "OK"}, []), ({"score_field": "x"}, [1, None])],
)
def test_marks_that_are_missing_make_no_label_and_no_score(tmp_path, keys, cell):
    (prompt,) = read(tmp_path, {"prompt": "q", "response": "a", "x": cell}, **keys)

    assert [(reply.label, reply.score) for reply in prompt.completions] == [(None, None)]


def test_a_recorded_answer_joins_only_the_passages_that_it_was_written_from(tmp_path):
    rows = [{"prompt": "q", "response": text, "passages": [text]} for text in ("One.", "Two.")]
    recorded = read(tmp_path, *rows, passages_field="passages")
    recorded = [replace(row, id=text_id("q")) for row in recorded]
    asked = [Candidate(**vars(row), subset="RAG", posed="Passages, then q") for row in recorded]

    joined = recorded_answers(asked, [arrow.to_table(Answered, recorded)])

    assert [[reply.text for reply in replies] for replies in joined] == [["One."], ["Two."]]


@pytest.mark.parametrize(
    ("column", "values", "ids"),
    [
        ("id", "ab", ["a", "b"]),
        ("key", "ab", [None, None]),
        ("uid", "ab", [None, None]),
        ("uuid", "aa", [None, None]),
        ("id", ["ann@example.org", "bo@example.org"], [None, None]),
    ],
)
def test_no_id_is_guessed_from_what_may_be_a_key_or_a_user(tmp_path, column, values, ids):
    prompts = read(tmp_path, *({"prompt": f"q{i}", column: one} for i, one in enumerate(values)))

    assert [prompt.source_id for prompt in prompts] == ids


TWO_TURNS = turns("q1", "a1", "q2", "a2")
TOOL = [*turns("q1", "Let me look."), {"role": "tool", "content": "7"}, *turns("", "a1")[1:]]


@pytest.mark.parametrize(
    ("row", "keys", "expected"),
    [
        ({"messages": TWO_TURNS}, {}, [("a1", None)]),
        ({"messages": TWO_TURNS[:3], "response": "a2"}, {}, [("a1", None)]),
        ({"messages": TWO_TURNS[:3], "out": "a2"}, {"response_field": "out"}, []),
        ({"messages": TWO_TURNS}, {"response_field": "messages.-1.content"}, []),
        ({"messages": TWO_TURNS}, {"response_field": "messages.1.content"}, [("a1", "right")]),
        ({"instruction": "q2", "output": "a2", "history": [["q1", "a1"]]}, {}, [("a1", None)]),
        ({"prompt": "q2", "response": "a2", "chat_history": TWO_TURNS[:2]}, {}, [("a1", None)]),
        ({"prompt": "q2", "response": "a2", "conversation": TWO_TURNS[:2]}, {}, [("a1", None)]),
        ({"prompt": "q1", "chosen": TWO_TURNS[1:]}, {"response_field": "chosen"}, [("a1", None)]),
        ({"prompt": "q1", "out": TWO_TURNS[1:2]}, {"response_field": "out"}, [("a1", "right")]),
        ({"messages": TWO_TURNS[:2], "response": "a1"}, {}, [("a1", "right")]),
        ({"messages": TWO_TURNS[:3], "out": "a1"}, {"response_field": "out"}, []),
        ({"messages": turns("q1", "a1", [{"type": "image"}], "a2")}, {}, [("a1", None)]),
        ({"messages": TOOL}, {}, [("a1", "right")]),
    ],
)
def test_a_reply_and_its_label_stay_with_the_turn_that_they_answer(tmp_path, row, keys, expected):
    (prompt,) = read(tmp_path, row | {"good": True}, label_field="good", **keys)

    assert prompt.text == "q1"
    assert [(reply.text, reply.label) for reply in prompt.completions or ()] == expected


def test_a_missing_reply_takes_its_score_with_it(tmp_path):
    row = {"prompt": "q", "responses": '["a", null]', "x": [9, 0]}

    (prompt,) = read(tmp_path, row, response_field="responses", score_field="x")

    assert [(reply.text, reply.score) for reply in prompt.completions] == [("a", 9)]


def test_a_gold_answer_stays_with_the_last_turn(tmp_path):
    rows = [{"messages": TWO_TURNS[:size], "gold": "4"} for size in (1, 3)]

    assert [prompt.gold for prompt in read(tmp_path, *rows, gold_field="gold")] == ["4", None]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Hello", "chosen": "Hi", "rejected": FERRY},
        {"prompt": "Hello", "chosen": turns("Hello", "Hi"), "rejected": turns("Hello", FERRY)},
        {"conversation_a": turns("Hello", "Hi"), "conversation_b": turns("Hello", FERRY)},
        {"prompt": "Hello", "response": "Hi", "solution": FERRY},
        {"messages": turns("Hello", "Hi", "Go on", f"<think>{FERRY}</think> Done")},
    ],
)
def test_an_audit_of_answers_reads_every_one(audit, row):
    summary, _ = audit([row], assistant_turns=True)

    assert (summary.contaminated, summary.warnings) == (1, [])


def test_an_audit_of_answers_says_when_it_found_none(audit):
    summary, _ = audit([{"prompt": "Hello", "gen": FERRY}], assistant_turns=True)

    assert "response_field" in summary.warnings[0]


def test_a_data_file_is_read_whatever_it_is_called(tmp_path):
    for name in ("license-exam.jsonl", "requirements.jsonl", "LICENSE", "requirements.txt"):
        write_jsonl(tmp_path / name, [name])

    read_names = [prompt.text for found in rewardsmith.inspect(tmp_path) for prompt in found]

    assert read_names == ["license-exam.jsonl", "requirements.jsonl"]


def test_a_release_as_an_eval_is_matched_without_its_constraints(audit, tmp_path):
    asked = "Why do cats purr when they are frightened?"
    item = {"prompt": f"{asked}\n\nYour answer must not contain a comma.", "base_prompt": asked}

    summary, _ = audit([asked], write_jsonl(tmp_path / "release.jsonl", [item]))

    assert (summary.contaminated, summary.evals[0].items) == (1, 1)


def test_masking_comes_before_ids_and_deduplication(tmp_path, encoders):
    recipe = sample_recipe(tmp_path, curation={"private": "mask"}, needles=None)
    write_jsonl(tmp_path / "prompts.jsonl", [f"Write to {name}@example.org now" for name in "ab"])

    result = rewardsmith.build(recipe, tmp_path / "out", until="curate")

    assert dropped(result, "deduplicate") == {"duplicate": 1}
    fates = rewardsmith.explain(result.work, text_id("Write to [EMAIL] now"))
    assert [fate.dropped_at for fate in fates].count(None) == 1


def test_haystacks_hold_no_private_data_and_no_used_prompt(tmp_path, encoders):
    recipe = sample_recipe(tmp_path, subsets=None, curation={"not_in": ["used.jsonl"]})
    rows = read_jsonl(tmp_path / "long_answers.jsonl")
    rows[0]["response"] += "\n\nRing (202) 555-0143."
    write_jsonl(tmp_path / "long_answers.jsonl", rows)
    write_jsonl(tmp_path / "used.jsonl", [rows[1]["prompt"]])

    result = rewardsmith.build(recipe, tmp_path / "out", until="screen_long")

    assert dropped(result, "screen_long") == {"private_data": 1, "used_before": 1}


def test_no_prompt_is_in_dev_and_among_the_needles(tmp_path, model, encoders):
    recipe = sample_recipe(tmp_path, curation=None, dev_share=1)
    write_jsonl(tmp_path / "prompts.jsonl", read_jsonl(tmp_path / "long_answers.jsonl")[:1])
    plan = {"prompts": 1, "constraints": ["punctuation:no_comma"]}
    domains = [*yaml.safe_load(files("rewardsmith.curation").joinpath("domains.yaml").read_text())]
    edit_recipe(recipe, subsets={"Precise IF": plan | {"domains": domains}})

    result = rewardsmith.build(recipe, tmp_path / "out")

    (item,) = read_parquet(*tmp_path.glob("out/sample/*/data/dev-*"))
    needles = read_parquet(*tmp_path.glob("out/sample/*/needle/*"))
    assert dropped(result, "screen_long") == {"in_dev": 1}
    assert item["prompt_id"] not in {needle["prompt_id"] for needle in needles}
