"""Reading evals: their ids, their stored forms, and presets."""

import json

import pytest

from rewardsmith import InputError
from rewardsmith.decontam import presets, references
from rewardsmith.models import hub
from rewardsmith.schemas.source import Source
from tests.support.files import FERRY, MUFFINS, write_jsonl


def loaded(tmp_path, rows, **keys):
    path = write_jsonl(tmp_path / "eval.jsonl", rows)
    evals = references.load([Source(path=str(path), **keys)])
    return [(one.id, one.text) for one in evals.references]


def test_items_that_share_an_id_are_told_apart_unless_they_are_one_item(tmp_path):
    rows = [("a", FERRY), ("b", "Why?"), ("a", MUFFINS), ("b", "Why?")]

    found = loaded(tmp_path, [{"id": id, "prompt": text} for id, text in rows], id_field="id")

    assert [id for id, _ in found] == ["a (row 0)", "b", "a (row 2)", "b"]


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (str(b"Solve 3*c = 6 for c.\n"), "Solve 3*c = 6 for c.\n"),
        (str("What's 2 × 3?".encode()), "What's 2 × 3?"),
        ("b'a' + b'c'", "b'a' + b'c'"),
        (str(b"\xff\xfe"), str(b"\xff\xfe")),
        ("b'é'", "b'é'"),
    ],
)
def test_an_item_that_is_stored_as_a_bytes_literal_is_read_as_its_text(tmp_path, stored, text):
    assert loaded(tmp_path, [stored]) == [("0", text)]


@pytest.mark.parametrize("wrap", [str, lambda text: str(f"{text}\n".encode())])
def test_a_bytes_literal_matches_with_or_without_its_wrapper(audit, tmp_path, wrap):
    asked = ["What is 4817 times 392?", "List the prime factors of 91."]
    evals = write_jsonl(tmp_path / "eval.jsonl", [str(f"{text}\n".encode()) for text in asked])

    _, matches = audit([*map(wrap, asked), wrap("What is 11 times 12?")], evals)

    found = [(m["row"], m["kind"]) for m in matches if m["verdict"] == "contaminated"]
    assert found == [(0, "exact"), (1, "exact")]


def test_an_entry_that_cannot_be_read_says_how_to_go_on_without_it():
    (entry,) = (one for one in presets.named("tulu3-gpqa") if one.name == "deepmind_math")

    with hub.offline(True), pytest.raises(InputError, match="write tulu3-gpqa-deepmind_math in"):
        references.load([entry])

    rest = references.expand(Source(path="tulu3-gpqa-deepmind_math"), None)
    everything = {one.name for one in presets.named("tulu3")}
    assert everything - {one.name for one in rest} == {"gpqa", "deepmind_math"}
    with pytest.raises(InputError, match=r"no eval 'gqpa'.* mmlu, humaneval, .* gpqa, "):
        presets.named("tulu3-gqpa")


def test_two_parts_of_one_file_are_two_evals(tmp_path):
    path = tmp_path / "eval.json"
    path.write_text(json.dumps({"dev": [{"prompt": FERRY}], "test": [{"prompt": MUFFINS}]}))

    evals = references.load([Source.parse(f"{path}#rows={key}") for key in ("dev", "test", "dev")])

    assert [reference.text for reference in evals.references] == [FERRY, MUFFINS]


def test_a_local_data_set_is_known_by_its_content_whatever_revision_is_named(tmp_path):
    def digest(text):
        write_jsonl(tmp_path / "set" / "test.jsonl", [text])
        evals = references.load([Source(path=f"hf:{tmp_path}/set", revision="main")])
        return evals.records[0].files[0].digest

    assert digest(FERRY) != digest(MUFFINS)


def test_an_eval_whose_prompts_are_all_one_instruction_gets_a_warning():
    rows = [{"prompt": "Answer briefly.", "question": text} for text in (FERRY, MUFFINS, "Why?")]

    (warning,) = references.load([Source.parse(rows)]).warnings

    assert "same prompt" in warning
    assert references.load([Source.parse(rows, field="question")]).warnings == []


def test_references_of_several_evals_read_alike_in_turn_and_by_position(tmp_path):
    paths = [
        write_jsonl(tmp_path / f"{name}.jsonl", [{"prompt": text} for text in texts])
        for name, texts in {"a": [FERRY, "Why?"], "b": [MUFFINS]}.items()
    ]

    found = references.load([Source(path=str(path)) for path in paths]).references

    expected = [("a", "0", FERRY), ("a", "1", "Why?"), ("b", "0", MUFFINS)]
    assert [(one.eval, one.id, one.text) for one in found] == expected
    assert [found[at] for at in range(len(found))] == [*found]
