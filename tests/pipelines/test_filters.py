"""`decontaminate` and `deduplicate`, as a notebook calls them."""

import json
import tempfile
from collections import namedtuple

import datasets
import pandas as pd
import pyarrow as pa
import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.pipelines import embedded
from tests.support.files import sentence

LEAK = "A baker sells 14 loaves on Monday and twice as many on Tuesday. How many loaves is that?"
EVAL = [{"id": "q7", "question": LEAK}]
LONG = sentence(60, 1)
ROWS = [
    {"prompt": LONG, "votes": 9},
    {"prompt": f"<b>Help!</b> {LEAK}", "votes": 8},
    {"prompt": f" {LONG}\n", "votes": 7},
    {"prompt": "Write a poem about the harbour in winter.", "votes": 6},
]
KINDS = {
    "list": (list, lambda rows: rows),
    "DataFrame": (pd.DataFrame, lambda frame: frame.to_dict("records")),
    "Dataset": (datasets.Dataset.from_list, lambda dataset: dataset.to_list()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_clean_rows_keep_their_type_columns_and_order(kind):
    make, listed = KINDS[kind]
    data = make(ROWS)

    checked = rewardsmith.decontaminate(data, against=EVAL, mode="lexical")
    unique = rewardsmith.deduplicate(data)

    assert type(checked.clean) is type(unique.clean) is type(data)
    assert listed(checked.clean) == [ROWS[0], *ROWS[2:]]
    assert listed(unique.clean) == [*ROWS[:2], ROWS[3]]


def test_the_result_says_which_rows_went_and_why():
    checked = rewardsmith.decontaminate(ROWS, against=EVAL, mode="lexical")
    (copy,) = rewardsmith.deduplicate(ROWS).drops

    assert [(m["row"], m["reference_id"], m["verdict"]) for m in checked.matches] == [
        (1, "q7", "contaminated")
    ]
    assert (copy["row"], copy["evidence"]) == (2, "the same text as row 0")
    assert repr(checked) == "<Filtered: 4 rows: 3 kept, 1 contaminated>"
    assert "&lt;b&gt;Help!" in checked._repr_html_()


def test_the_first_of_equal_prompts_stays():
    rows = [{"id": f"row-{n}", "prompt": " " * n + LONG} for n in range(20, 0, -1)]

    assert rewardsmith.deduplicate(rows).clean == rows[:1]


def test_rows_are_told_apart_across_batches():
    texts = [sentence(12, seed) for seed in range(5000)]

    unique = rewardsmith.deduplicate([*texts, texts[3], LEAK])
    checked = rewardsmith.decontaminate(unique.clean, against=EVAL, mode="lexical")

    assert [drop["row"] for drop in unique.drops] == [5000]
    assert checked.clean == texts


def test_no_pipeline_starts_and_no_file_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REWARDSMITH_CACHE", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(embedded.beam, "Pipeline", None)

    rewardsmith.decontaminate(rewardsmith.deduplicate(ROWS).clean, against=EVAL, mode="lexical")

    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("empty", [[], pd.DataFrame({"prompt": []})], ids=["list", "DataFrame"])
def test_no_rows_give_no_rows(empty):
    assert len(rewardsmith.deduplicate(empty).clean) == 0
    assert len(rewardsmith.decontaminate(empty, against=EVAL, mode="lexical").clean) == 0


@pytest.mark.parametrize(("data", "remedy"), [("rows.jsonl", "audit"), (ROWS[0], "list of rows")])
def test_what_is_not_rows_is_refused(data, remedy):
    with pytest.raises(InputError, match=remedy):
        rewardsmith.decontaminate(data, against=EVAL, mode="lexical")


class OtherFrame:
    """A table of another library. As in polars, iterating gives its columns."""

    columns = ("prompt",)

    def __iter__(self):
        return iter([[LONG, LEAK]])


@pytest.mark.parametrize("data", [OtherFrame(), [OtherFrame()], [pd.DataFrame(ROWS)]])
def test_a_table_that_would_be_read_in_part_is_refused(data):
    with pytest.raises(InputError, match="Frame"):
        rewardsmith.decontaminate(data, against=EVAL, mode="lexical")


CHINESE = "小明有十四个苹果，他把其中一半送给了妹妹，请问他还剩下多少个苹果？"
Turn = namedtuple("Turn", "id prompt")


@pytest.mark.parametrize(
    ("data", "field"),
    [
        ([{"q": json.dumps({"ask": CHINESE})}], "q"),
        ([{"prompt": "Why?", "body": json.dumps(json.dumps({"ask": CHINESE}))}], None),
        ([{"prompt": "Why?", "body": bytearray(f"{CHINESE}\ufffd".encode())}], None),
        ([{"prompt": "Why?", "seen": {CHINESE: 1}}], None),
        ([Turn(1, CHINESE)], None),
        (pa.table([["Why?"], [CHINESE], ["x"]], names=["prompt", "note", "note"]), None),
    ],
)
def test_a_leak_is_found_however_it_is_wrapped(data, field):
    result = rewardsmith.decontaminate(data, [{"prompt": CHINESE}], mode="lexical", field=field)

    assert [drop["reason"] for drop in result.drops] == ["contaminated"]


def test_no_leak_passes_inside_an_object_that_prints_only_its_address():
    class Turn:
        content = LEAK

    with pytest.raises(InputError, match="holds a Turn"):
        rewardsmith.decontaminate([{"prompt": "Hi", "more": [Turn()]}], EVAL, mode="lexical")
