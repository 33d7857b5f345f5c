"""An audit checks all that a row holds."""

import json

import pytest

from tests.support.files import FERRY, FRESH, texts_in, write_jsonl


def chat(*said):
    return [{"role": role, "content": text} for role, text in said]


ASKED = ("user", FRESH)
FOLLOWED = chat(("assistant", "Yes."), ("user", "Are you sure?"))
PLACES = {
    "messages.0.content": {"messages": chat(("system", FERRY), ASKED)},
    "messages.1.content": {"messages": chat(ASKED, ("assistant", FERRY))},
    "messages.2.content": {"messages": chat(ASKED, ("assistant", ""), ("tool", FERRY))},
    "messages.3.content": {
        "messages": chat(*[ASKED, ("assistant", "No.")][::-1], ASKED, ("user", FERRY))
    },
    "input": {"prompt": FRESH, "input": FERRY},
    "answer": {"prompt": FRESH, "answer": FERRY},
    "id": {"id": FERRY, "prompt": FRESH},
    "prompt": {"prompt": FERRY},
    "prompt.0.content": {"prompt": chat(("user", FERRY)), "chosen": FOLLOWED},
    "rejected.1.content": {"chosen": chat(ASKED), "rejected": chat(ASKED, ("user", FERRY))},
    "history.0.0": {"prompt": FRESH, "history": [[FERRY, "251."]]},
    "meta.notes.1": {"prompt": FRESH, "meta": {"notes": [7, FERRY]}},
    "seen": {"prompt": FRESH, "seen": {FERRY: True}},
    "call.q": {"prompt": FRESH, "call": json.dumps({"q": FERRY.replace(" ", "\n")})},
}


def test_a_leak_is_found_anywhere_and_its_place_is_named(audit, tmp_path):
    paths = [
        write_jsonl(tmp_path / "in" / f"{n:02}.jsonl", [row])
        for n, row in enumerate(PLACES.values())
    ]

    summary, matches = audit(tuple(paths))

    assert summary.contaminated == summary.rows == len(PLACES)
    assert [match["field"] for match in matches] == list(PLACES)


def test_a_row_with_no_prompt_is_checked_by_its_other_text(audit):
    summary, _ = audit([FRESH, {"prompt": "", "answer": FERRY}, {"prompt": "", "id": "r3"}])

    assert (summary.clean, summary.contaminated, summary.not_checked) == (1, 1, 1)


def test_a_row_of_no_known_shape_is_checked_and_kept_if_clean(audit, tmp_path):
    odd = [{"messages": chat(("critic", text))} for text in (FRESH, FERRY)]

    summary, _ = audit([FRESH, FRESH, *odd, {"prompt": 5}])

    assert (summary.clean, summary.contaminated, summary.unreadable) == (3, 1, 1)


def test_columns_of_one_name_or_none_are_all_checked(audit, tmp_path):
    rows = ["prompt;note;note;;", f"{FRESH};{FERRY};x;;", f"{FRESH};;;{FERRY};", f"{FRESH};;;;"]
    (tmp_path / "a.csv").write_text("\n".join(rows) + "\n")

    summary, _ = audit(tmp_path / "a.csv")

    assert summary.contaminated == 2
    assert texts_in(tmp_path / "out/clean/a.csv") == [FRESH]


@pytest.mark.parametrize(
    ("value", "is_leak"),
    [("user", False), ("None of the above", False), ("Who wrote Hamlet?", True)],
)
def test_a_short_value_is_no_match_unless_it_is_a_sentence(audit, tmp_path, value, is_leak):
    evals = write_jsonl(tmp_path / "eval.jsonl", [value])

    summary, _ = audit([{"prompt": FRESH, "label": value}, {"prompt": value}], evals)

    assert (summary.contaminated, summary.clean) == (1 + is_leak, 1 - is_leak)


def test_a_term_that_an_answer_shares_with_an_item_is_no_match(audit, tmp_path):
    evals = write_jsonl(tmp_path / "eval.jsonl", ["General relativity predicts that"])
    answer = "General relativity predicts that light bends near the Sun."

    assert audit([{"prompt": FRESH, "response": answer}], evals)[0].clean == 1


def test_a_named_field_is_all_that_is_checked_until_answers_are_asked_for(audit):
    rows = [{"prompt": FRESH, "context": FERRY}, {"prompt": FRESH, "rejected": FERRY}]

    assert audit(rows, field="prompt")[0].contaminated == 0
    assert [m["row"] for m in audit(rows, field="prompt", assistant_turns=True)[1]] == [1]


def test_answers_are_embedded_only_on_request(audit):
    rows = [{"messages": chat(("system", "Be brief, please."), ("assistant", FRESH))}]

    seen = [
        audit(rows, mode="exhaustive", assistant_turns=asked)[0].prompts_seen["embedding"]
        for asked in (False, True)
    ]

    assert seen == [0, 1]
