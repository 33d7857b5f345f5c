"""Layouts in which a leak is easy to pass over."""

import json
from pathlib import Path

import openpyxl
import pytest

from rewardsmith import InputError
from tests.support.containers import as_csv
from tests.support.files import FERRY, FRESH, MUFFINS, texts_in, write_jsonl


def turn(role, text):
    return {"role": role, "content": text}


def node(parent, role, text):
    return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}


ANSWERS = {"chosen": [turn("assistant", "Yes.")], "rejected": [turn("assistant", "No.")]}
EDITED = {
    "mapping": {"old": node(None, "user", FERRY), "new": node(None, "user", FRESH)},
    "current_node": "new",
}
LAST_ROW_LEAKS = {
    "turns apart from their replies": [{"prompt": [turn("user", FERRY)]} | ANSWERS],
    "text apart from its replies": [{"prompt": FERRY} | ANSWERS],
    "null for another shape's column": [
        *[{"prompt": FRESH, "messages": None}] * 2,
        {"prompt": None, "messages": [turn("user", FERRY)]},
    ],
    "null for another plain column": [
        *[{"prompt": FRESH, "question": None}] * 2,
        {"prompt": None, "question": FERRY},
    ],
    "input and context": [{"instruction": "Answer.", "input": "Be brief.", "context": FERRY}],
    "a later instance": [
        {"instruction": "Answer.", "instances": [{"input": FRESH}, {"input": FERRY}]}
    ],
    "a message that was edited": [EDITED],
}


@pytest.mark.parametrize("assistant_turns", [False, True])
def test_the_leak_is_found(audit, tmp_path, assistant_turns):
    for layout, rows in LAST_ROW_LEAKS.items():
        write_jsonl(tmp_path / "in" / f"{layout}.jsonl", rows)

    summary, matches = audit(tmp_path / "in", assistant_turns=assistant_turns)

    assert (summary.contaminated, summary.not_checked) == (len(LAST_ROW_LEAKS), 0)
    assert {(Path(match["source"]).stem, match["row"]) for match in matches} == {
        (layout, len(rows) - 1) for layout, rows in LAST_ROW_LEAKS.items()
    }


def test_a_build_takes_the_edited_message_and_no_answer_for_an_empty_prompt(tmp_path):
    rows = [{"prompt": FRESH, "text": "Starch."}, {"prompt": "", "text": "An answer."}]

    assert texts_in(write_jsonl(tmp_path / "export.jsonl", [EDITED])) == [FRESH]
    assert texts_in(write_jsonl(tmp_path / "rows.jsonl", rows)) == [FRESH]


def test_a_table_may_hold_turns_apart_from_their_replies(tmp_path):
    row = {"prompt": [turn("user", FERRY)]} | ANSWERS
    (tmp_path / "a.csv").write_bytes(as_csv([{key: json.dumps(one) for key, one in row.items()}]))

    assert texts_in(tmp_path / "a.csv") == [FERRY]


@pytest.mark.parametrize("name", ["prompts.txt", "prompts.csv"])
@pytest.mark.parametrize("word", ["message", "Question:"])
def test_a_line_that_could_head_a_column_hides_none_above_it(tmp_path, name, word):
    (tmp_path / name).write_text(f"{FERRY}\n{word}\n{FRESH}\n")

    assert [text for text in texts_in(tmp_path / name) if text != word] == [FERRY, FRESH]


def test_an_option_that_could_head_a_column_is_no_header(tmp_path):
    rows = [f"What is item {n} of the list called?,bit,byte,word,page,A" for n in range(4)]
    rows[2] = rows[2].replace("byte", "message")
    (tmp_path / "mmlu.csv").write_text("\n".join(rows) + "\n")

    assert texts_in(tmp_path / "mmlu.csv") == [row.partition(",")[0] for row in rows]


def test_every_list_of_prompts_in_a_document_is_read(tmp_path):
    lists = {"prompts": [FRESH], "system_prompts": ["Be kind."], "extraPrompts": [FERRY]}
    (tmp_path / "a.json").write_text(json.dumps(lists))

    assert texts_in(tmp_path / "a.json") == [FRESH, FERRY]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_document_that_is_a_row_and_holds_rows_needs_a_field(tmp_path, indent):
    path, rows = tmp_path / "a.json", [{"question": FERRY}, {"question": MUFFINS}]
    path.write_text(json.dumps({"instruction": "Solve these.", "examples": rows}, indent=indent))

    with pytest.raises(
        InputError, match=r"hold its rows under 'examples'.*#rows=examples.*--field"
    ):
        texts_in(path)
    assert texts_in(path, field="question") == [FERRY, MUFFINS]
    assert texts_in(path, field="instruction") == ["Solve these."]


def test_a_sheet_that_is_not_read_is_named(audit, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    other = book.create_sheet("Deutsch")
    for sheet, cells in ((book.active, ["prompt", FRESH]), (other, ["Frage", FERRY])):
        for cell in cells:
            sheet.append([cell])
    book.save(path)

    for summary, _ in (audit(path), audit([FERRY], against=path)):
        assert [text for text in summary.warnings if text.startswith("Sheet 'Deutsch' of")]


@pytest.mark.parametrize("as_eval", [False, True])
def test_two_revisions_of_a_hub_data_set_are_both_read(audit, hub, as_eval):
    repo = hub.add("lab/set")
    commits = [
        repo.commit({"test.jsonl": json.dumps({"question": text}).encode() + b"\n"})
        for text in (FRESH, FERRY)
    ]
    both = tuple(f"hf:lab/set#revision={commit}" for commit in commits)

    summary, _ = audit([FERRY], against=both) if as_eval else audit(both)

    assert summary.contaminated == 1
