"""The public transforms, in pipelines as their users write them."""

import json
import random
import re
from operator import itemgetter

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

import rewardsmith
from rewardsmith import InputError
from rewardsmith.transforms import Decontaminate, Deduplicate, InjectNeedles
from tests.support.files import SAMPLE, read_jsonl, read_parquet, sentence, write_jsonl

LEAK = "A baker sells 14 loaves on Monday and twice as many on Tuesday. How many loaves is that?"
LONG = sentence(60, 1)
ROWS = [
    {"id": 1, "prompt": LONG, "tags": ["a"]},
    {"id": 2, "prompt": LONG, "tags": []},
    {"id": 3, "prompt": f"Please help me with this one. {LEAK}", "tags": ["b"]},
    {"id": 4, "prompt": "Write a poem about the harbour in winter.", "tags": None},
    {"id": 5, "prompt": None, "tags": None},
    {"id": 6, "prompt": "", "tags": None},
]
ANSWERS = read_jsonl(SAMPLE / "long_answers.jsonl")
GRID = {"lengths": [300, 550], "positions": 4, "tolerance": 0.05, "kinds": ["arithmetic", "fact"]}
_results = []


def collect(element):
    _results.append(element)


def output(elements, *transforms):
    _results.clear()
    with beam.Pipeline(runner=FnApiRunner()) as pipeline:
        rows = pipeline | beam.Create(elements)
        for transform in transforms:
            rows |= transform
        rows | beam.Map(collect)
    return list(_results)


def ids(rows):
    return sorted(row["id"] for row in rows)


@pytest.fixture
def gsm(tmp_path):
    return write_jsonl(tmp_path / "gsm.jsonl", [{"question": LEAK}])


def test_filters_chain_and_pass_their_rows_on_unchanged(gsm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with beam.Pipeline(runner=FnApiRunner()) as pipeline:
        clean = (
            pipeline
            | beam.Create(ROWS)
            | Deduplicate(field="prompt")
            | Decontaminate(against=gsm, field="prompt", mode="lexical")
        )
        assert_that(clean, equal_to([ROWS[0], *ROWS[3:]]))

    assert [path.name for path in tmp_path.iterdir()] == ["gsm.jsonl"]


@pytest.mark.parametrize("kind", [pa.Table, pa.RecordBatch])
def test_arrow_batches_come_out_as_arrow_batches(gsm, kind):
    whole = kind.from_pylist(ROWS)

    made = output([whole[:1], whole[1:]], Deduplicate(), Decontaminate(gsm, mode="lexical"))

    assert {(type(batch), batch.schema) for batch in made} == {(kind, whole.schema)}
    assert ids(row for batch in made for row in batch.to_pylist()) == [1, 4, 5, 6]


def test_the_dropped_rows_come_with_their_evidence(gsm):
    (leak,) = output(ROWS, Decontaminate([gsm], mode="lexical", dropped=True))
    (copy,) = output(ROWS, Deduplicate(dropped=True))

    assert (leak["row"], leak["reason"]) == (ROWS[2], "contaminated")
    assert [(match["eval"], match["kind"]) for match in leak["matches"]] == [("gsm", "contained")]
    assert (copy["row"], copy["reason"]) == (ROWS[1], "duplicate")
    (unnamed,) = output([LEAK] * 2, Deduplicate(dropped=True))
    assert unnamed["evidence"] == f'the same text as "{LEAK[:60]}"'


def test_one_pipeline_gives_both_the_kept_rows_and_the_dropped():
    rows = [{"id": "a", "prompt": LONG}, {"id": "b", "prompt": f"{LONG} "}]

    with beam.Pipeline(runner=FnApiRunner()) as pipeline:
        given = pipeline | beam.Create(rows)
        kept, gone = given | Deduplicate(), given | Deduplicate(dropped=True)
        assert_that(kept, equal_to(rows[:1]), "Kept")
        assert_that(gone | beam.Map(itemgetter("evidence")), equal_to(["the same text as id a"]))


def test_of_identical_rows_exactly_one_stays():
    assert output([ROWS[0]] * 3, Deduplicate()) == [ROWS[0]]


def test_the_survivors_depend_on_no_order_and_no_bucket_count():
    words = sentence(400, 2).split()
    rows = [{"id": at, "text": " ".join(words[at : at + 100])} for at in range(0, 300, 4)]

    kept = ids(output(rows, Deduplicate()))

    assert 10 < len(kept) < 40
    assert ids(output(random.Random(0).sample(rows, len(rows)), Deduplicate(buckets=3))) == kept
    assert ids(rewardsmith.deduplicate(rows).clean) == kept


def test_chats_that_only_open_alike_are_no_copies():
    def chat(*turns):
        return {"messages": [{"role": "user", "content": turn} for turn in turns]}

    rows = [chat("Hello", sentence(20, 1)), chat("Hello", sentence(20, 2))]

    assert len(output([*rows, rows[0]], Deduplicate())) == 2


def test_a_template_is_dropped_only_on_request():
    rows = [f"{sentence(14, 0)} {sentence(30, seed)}" for seed in range(1, 31)]

    assert len(output(rows, Deduplicate())) == 30
    assert output(rows, Deduplicate(max_per_template=20)) == []


def test_without_a_field_every_text_of_a_row_is_checked(gsm):
    rows = [{"prompt": "Say hello to the class.", "note": LEAK}]

    assert output(rows, Decontaminate(gsm, mode="lexical")) == []
    assert output(rows, Decontaminate(gsm, "prompt", mode="lexical")) == rows


def test_rows_whose_columns_have_unknown_names_are_checked_by_their_text(gsm):
    rows = [{"id": 1, "asked_by_user": LEAK}, {"id": 2, "asked_by_user": LONG}, {"id": 3}]

    assert ids(output(rows, Decontaminate(gsm, mode="lexical"))) == [2, 3]
    assert rewardsmith.decontaminate(rows, gsm, mode="lexical").drops[0]["text"] == LEAK


def test_a_column_cannot_be_named_in_lines_that_were_not_parsed():
    with pytest.raises(InputError, match="parse it first"):
        output(map(json.dumps, ROWS), Deduplicate(field="prompt"))


def test_no_leak_hides_in_an_array_in_bytes_or_in_a_beam_row(gsm):
    turns = np.array([{"role": "user", "content": LEAK}])
    leaks = [{"prompt": "Hi", "notes": turns}, {"prompt": LEAK.encode()}, beam.Row(prompt=LEAK)]

    for leak in leaks:
        (gone,) = output([leak], Decontaminate(gsm, mode="lexical", dropped=True))
        assert gone["reason"] == "contaminated"


def test_a_batch_of_only_blank_prompts_passes(gsm):
    assert output(ROWS[4:5], Decontaminate(gsm, "prompt", mode="lexical")) == ROWS[4:5]


def test_an_empty_input_gives_an_empty_output(gsm):
    assert output([], Deduplicate(), Decontaminate(gsm, mode="lexical")) == []


def test_a_misspelt_field_never_passes_rows_as_clean(gsm):
    with pytest.raises(InputError, match=r"no column 'promt'.*as in field="):
        output(ROWS, Decontaminate(gsm, "promt", mode="lexical"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Decontaminate("absent.jsonl"), "absent.jsonl"),
        (lambda: Decontaminate([{"question": LEAK}], mode="lexcial"), "lexical"),
        (lambda: Deduplicate(threshold=0.1), "threshold"),
        (lambda: InjectNeedles(lengths=[5]), "lengths"),
    ],
)
def test_a_bad_setting_is_refused_before_the_pipeline_runs(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_the_pairs_are_those_that_a_build_publishes(tmp_path, encoders):
    release = rewardsmith.inject(SAMPLE / "long_answers.jsonl", tmp_path / "needles", **GRID)
    published = read_parquet(*(tmp_path / "needles").glob("needle/*.parquet"))

    pairs = output(ANSWERS, InjectNeedles(**GRID))

    def content(rows):
        return sorted((row["id"], row["chosen"], row["rejected"], row["position"]) for row in rows)

    assert len(pairs) == release.rows["needle/test"] > 0
    assert content(pairs) == content(published)
    json.dumps(pairs)


def test_answers_that_make_no_pair_say_why():
    rows = [{"q": "Name a colour, please.", "a": "Blue."}, {"q": "Name a fruit.", "a": None}]
    injecting = InjectNeedles(**GRID, field="q", response_field="a", dropped=True)

    assert sorted(row["reason"] for row in output(rows, injecting)) == [
        "answer_too_short",
        "no_answer",
    ]


def test_an_answer_that_fills_no_length_names_the_setting():
    injecting = InjectNeedles(**GRID | {"tolerance": 0.0001}, dropped=True)

    (gone,) = output(ANSWERS[:1], injecting)

    assert gone["reason"] == "no_sweep"
    assert re.match("at 300 tokens, .*`tolerance`", gone["evidence"])


def test_rows_without_any_answer_get_a_warning():
    with pytest.warns(UserWarning, match="response_field"):
        assert output([{"prompt": "Name a fruit, please."}], InjectNeedles(**GRID)) == []


def test_arrow_answers_give_arrow_pairs_with_controls_on_request():
    grid = GRID | {"kinds": ["arithmetic"], "control": True}

    (table,) = output([pa.Table.from_pylist(ANSWERS)], InjectNeedles(**grid))

    controls = table["is_control"].to_pylist()
    assert controls.count(True) == controls.count(False) > 0
