"""From rows and JSON documents to conversations."""

import json

import numpy as np
import pandas as pd
import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.sources import chats, fields, shapes
from tests.support.containers import WRITERS, as_csv
from tests.support.files import FERRY, FRESH, copy_without, texts_in, write_jsonl

SAID = [("system", "Be brief."), ("user", FRESH), ("assistant", "Starch.")]
TURNS = [{"role": role, "content": text} for role, text in SAID]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": TURNS},
        {"prompt": json.dumps(TURNS)},
        {"prompt": repr(TURNS)},
        {"prompt": str(np.array(TURNS))},
        {"prompt": repr(SAID)},
        {"prompt": SAID},
        {"input": json.dumps({"model": "m", "messages": TURNS})},
        {"input": [{"type": role, "data": {"content": text}} for role, text in SAID]},
        {"messages": [{"sender": role, "text": text, "content": []} for role, text in SAID]},
        {"messages": [{"role": r, "content": [{"type": "text", "content": t}]} for r, t in SAID]},
        {"text": "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in SAID)},
        {"system": "Be brief.", "chosen": f"\n\nHuman: {FRESH}\n\nAssistant: Starch."},
        {"system": "Be brief.", "conversation": [{"human": FRESH, "assistant": "Starch."}]},
    ],
)
def test_a_row_becomes_messages_in_order(tmp_path, row):
    ((prompt,),) = rewardsmith.inspect(write_jsonl(tmp_path / "a.jsonl", [row]))

    assert prompt.text == FRESH
    assert [(one.role, one.content) for one in prompt.messages] == SAID


def test_a_named_column_of_a_table_may_hold_turns(tmp_path):
    (tmp_path / "a.csv").write_bytes(as_csv([{"request": json.dumps(TURNS), "status": 200}]))

    assert texts_in(tmp_path / "a.csv", field="request") == [FRESH]


def test_turns_that_are_cut_off_are_no_prompt(tmp_path):
    cut = repr(TURNS)[:50] + "..."
    path = write_jsonl(tmp_path / "a.jsonl", [cut, "['a', 'b']", '[{"role": "admin"}] is what?'])

    assert texts_in(path) == ["['a', 'b']", '[{"role": "admin"}] is what?']


@pytest.mark.parametrize("field", [None, "text"])
def test_a_log_with_a_message_a_row_gives_each_conversations_first_turn(tmp_path, field):
    log = [(0, "system", "Be brief."), (0, "user", FRESH), (1, "user", FERRY), (0, "bot", "No.")]
    rows = [dict(zip(("session", "sender", "text"), one, strict=True)) for one in log]
    (tmp_path / "a.csv").write_bytes(as_csv([*rows, rows[1] | {"text": "Are you sure?"}]))

    assert texts_in(tmp_path / "a.csv", field=field) == [FRESH, FERRY]


def test_a_column_of_jobs_is_no_column_of_roles(tmp_path):
    rows = [{"role": "nurse", "text": FRESH}, {"role": "developer", "text": FERRY}]

    assert texts_in(write_jsonl(tmp_path / "a.jsonl", rows)) == [FRESH, FERRY]


FRAME = pd.DataFrame({"question": [FRESH, FERRY], "answer": ["Starch.", "251"]})
ROWS = FRAME.to_dict("records")
DOCUMENTS = {
    "lists": json.dumps(FRAME.to_dict("list")),
    "pandas": FRAME.to_json(),
    "plural": json.dumps({"questions": [FRESH, FERRY], "answers": ["Starch.", "251"]}),
    "any key": json.dumps({"version": float("nan"), "samples": ROWS}),
    "two lists": json.dumps({"algebra": ROWS[:1], "systems": ROWS[1:]}),
    "named like rows": json.dumps({"prompt": [FRESH, FERRY], "test": ["Starch.", "251"]}),
    "by id": json.dumps({"a": ROWS[0], "b": ROWS[1]}),
    "last comma": json.dumps(ROWS, indent=1).replace("\n]", ",\n]"),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_document_gives_its_rows_and_loses_only_the_leak(tmp_path, kind):
    (tmp_path / "a.json").write_text(DOCUMENTS[kind])

    copy = copy_without(tmp_path / "a.json", [1]).read_text()

    assert texts_in(tmp_path / "a.json") == [FRESH, FERRY]
    assert texts_in(tmp_path / "clean/a.json") == [FRESH]
    assert ("Starch." in copy, "251" in copy) == (True, False)


@pytest.mark.parametrize(
    ("document", "key"),
    [
        ({"instruction": "Answer.", "samples": ROWS}, "samples"),
        ({"samples": ROWS, "instruction": "Answer."}, "samples"),
        ({"message": "ok", "conversations": [{"messages": TURNS}]}, "conversations"),
        ({"instruction": "Answer.", "quiz": [FERRY]}, "quiz"),
        ({"train": ROWS, "meta": {"examples": ROWS}}, "meta"),
        ({"train": ROWS, "extra": [{"q": FERRY}]}, "extra"),
        ({"train": ROWS, "deep": {"a": {"b": ROWS}}}, "deep"),
        ({"train": ROWS, "mixed": [{"id": 1}, {"prompt": "Sums"}]}, "mixed"),
        ({"train": ROWS, "chinese": ["用三句话解释潮汐。"]}, "chinese"),
    ],
)
def test_a_document_that_could_hide_rows_is_refused(tmp_path, document, key):
    (tmp_path / "a.json").write_text(json.dumps(document))

    with pytest.raises(InputError, match=f"#rows={key}"):
        texts_in(tmp_path / "a.json")


def test_the_rows_of_a_document_can_be_named(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"question": "Why?", "body": {"items": ROWS}}))

    assert texts_in(f"{tmp_path}/a.json#rows=body.items") == [FRESH, FERRY]


@pytest.mark.parametrize("loaded", [20, 1 << 20])
def test_a_document_keeps_its_values_whether_loaded_or_streamed(tmp_path, monkeypatch, loaded):
    monkeypatch.setattr("rewardsmith.sources.formats.json_document.LOADED_CHARACTERS", loaded)
    kept = {"prompt": "Half a pair: \ud83d é", "n": 2**70, "x": 0.1, "none": None}
    (tmp_path / "a.json").write_text(json.dumps([kept, {"prompt": FERRY}, kept]))

    assert json.loads(copy_without(tmp_path / "a.json", [1]).read_bytes()) == [kept, kept]


@pytest.mark.parametrize("extension", ["jsonl", "json", "csv", "xlsx", "parquet"])
def test_a_new_row_shape_is_one_entry_of_the_table(audit, tmp_path, monkeypatch, extension):
    def read(row, field):
        return chats.from_turns([("user", fields.get(row, field)), ("bot", fields.get(row, "fix"))])

    ticket = chats.Adapter("tickets", read, lambda row: "fault" if "fault" in row else None)
    monkeypatch.setitem(shapes.ADAPTERS, "ticket", ticket)
    rows = [{"fault": FRESH, "fix": "Wrap it."}, {"fault": FERRY, "fix": "Count."}]
    (path := tmp_path / f"tickets.{extension}").write_bytes(WRITERS[extension](rows))

    (found,) = rewardsmith.inspect(path)

    assert found.format.endswith("; tickets")
    assert [[m.content for m in p.messages] for p in found] == [[*row.values()] for row in rows]
    assert audit(path)[0].contaminated == 1
    assert texts_in(tmp_path / "out/clean") == [FRESH]
