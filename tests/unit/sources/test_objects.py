"""Datasets, DataFrames, Arrow tables and lists are read as files of the same rows are."""

import copy
import gc
import pickle
import tempfile
import weakref

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.decontam import references
from rewardsmith.schemas.source import Source, as_list
from rewardsmith.sources import objects
from rewardsmith.sources.inputs import Staging, plan_input
from rewardsmith.sources.locate import locate
from rewardsmith.sources.reader import open_input
from tests.support.files import read_jsonl, write_jsonl


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


ROWS = [
    {"id": f"r{n}", "messages": turns(f"What is {n} and {n} more?", "Twice that."), "score": score}
    for n, score in enumerate([1.5, None, 3.0, 0.5])
]


def dataset():
    return datasets.Dataset.from_list(ROWS)


def with_arrays():
    frame = pa.Table.from_pylist(ROWS).to_pandas()
    assert isinstance(frame["messages"][0], np.ndarray)
    return frame.set_axis([7, 7, "b", None])


KINDS = {
    "list": lambda: copy.deepcopy(ROWS),
    "tuple": lambda: tuple(ROWS),
    "dataset": dataset,
    "selection": lambda: datasets.Dataset.from_list([*ROWS[::-1], ROWS[0]]).select([3, 2, 1, 0]),
    "numpy format": lambda: dataset().with_format("numpy", columns=["score"]),
    "transform": lambda: dataset().rename_column("id", "old").with_transform(named_id),
    "splits": lambda: datasets.DatasetDict(a=dataset().select([0]), b=dataset().select([1, 2, 3])),
    "stream": lambda: dataset().to_iterable_dataset(),
    "frame": lambda: pd.DataFrame(ROWS),
    "arrays in cells": with_arrays,
    "named index": lambda: pd.DataFrame(ROWS).set_index("id"),
    "series": lambda: pd.Series(ROWS, index=[9, 8, 7, 6]),
    "table": lambda: pa.Table.from_pylist(ROWS),
}


def named_id(batch):
    return {"id" if name == "old" else name: cells for name, cells in batch.items()}


def read(given):
    return [(p.source_id, p.text, p.messages) for file in rewardsmith.inspect(given) for p in file]


def values(data):
    return [row for batch in objects.batches(data) for row in batch]


@pytest.mark.parametrize("kind", KINDS)
def test_an_object_reads_as_a_file_of_its_rows(kind, tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    assert values(KINDS[kind]()) == ROWS
    assert read(KINDS[kind]()) == read(path)
    assert read([path, KINDS[kind]()]) == read(path) * 2


@pytest.mark.parametrize("positions", [[0, 2, 3], []])
@pytest.mark.parametrize("kind", KINDS)
def test_rows_are_taken_in_the_objects_own_type(kind, positions):
    data = KINDS[kind]()
    taken = objects.take(data, positions)
    assert type(taken) is type(data)
    assert values(taken) == [ROWS[position] for position in positions]
    if isinstance(data, datasets.Dataset):
        assert (taken.features, taken.format) == (data.features, data.format)
    if isinstance(data, pd.DataFrame | pd.Series):
        assert taken.index.equals(data.index[positions])


def test_nothing_is_written_beside_a_dataset_or_left_in_the_temporary_folder(tmp_path, monkeypatch):
    dataset().save_to_disk(tmp_path / "saved")
    saved = datasets.load_from_disk(tmp_path / "saved")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = sorted(tmp_path.rglob("*"))
    assert len(read(objects.take(saved, [0, 3]))) == 2
    assert sorted(tmp_path.rglob("*")) == before


def test_conversations_and_texts_need_no_columns():
    chats = [turns("One?", "Yes."), turns("Two?")]
    for given in (chats, iter(chats), [np.array(chat) for chat in chats], [["One?", "Two?"]]):
        assert [text for _, text, _ in read(given)] == ["One?", "Two?"]
    for given in (pd.Series(["One?"]), datasets.Dataset.from_dict({"q": ["One?"]})["q"]):
        assert [text for _, text, _ in read(given)] == ["One?"]


def test_the_json_in_which_datasets_stores_mixed_types_is_parsed(tmp_path):
    parts = {"role": "assistant", "content": [{"type": "text", "text": "So."}]}
    rows = [{"messages": [*turns("Why?"), parts], "n": 1}, {"messages": turns("How?"), "n": "x"}]
    mixed = datasets.Dataset.from_list(rows, on_mixed_types="use_json")
    mixed.to_parquet(tmp_path / "mixed.parquet")

    assert values(mixed) == rows
    assert read(mixed) == read(tmp_path / "mixed.parquet") == read(rows)


def test_odd_cells_become_plain_values():
    frame = pd.DataFrame(
        {
            "prompt": ["half \ud800 a pair", b"bytes", pd.NA],
            "date": pd.to_datetime(["2025-03-01", None, None]),
            "count": pd.array([1, None, 3], "Int64"),
        },
    )
    assert values(frame)[:2] == [
        {"prompt": "half \ud800 a pair", "date": "2025-03-01T00:00:00", "count": 1},
        {"prompt": "bytes", "date": None, "count": None},
    ]
    assert [text for _, text, _ in read(frame)] == ["half \ufffd a pair", "bytes"]
    assert values(pd.DataFrame([["a", "b"]], columns=["x", "x"])) == [{"x": "a", "x (1)": "b"}]
    assert len(read(pa.Table.from_pylist([{"prompt": "Why?", "empty": {}}]))) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["What is two and two?"], "pass texts as"),
        (["Name a colour."], "pass texts as"),
        (["word " * 2000], "pass texts as"),
        ({"prompt": ["a", "b"]}, "A dict cannot be read as rows"),
        (["rows.jsonl", {"prompt": "a"}], "A dict cannot be read as rows"),
        (pd.DataFrame({"prompt": []}), "<DataFrame> has no rows"),
        ([{"path": "evals.jsonl", "prompt": "question"}], "pass rows as"),
        (pd.Series([__file__]), "holds the names of files"),
        (pd.DataFrame({"colour": ["red"]}), '<DataFrame> has no column known.*"field": '),
        ({"path": pd.DataFrame(ROWS), "feild": "id"}, "Did you mean 'field'"),
    ],
)
def test_what_cannot_be_read_gets_a_remedy(given, message):
    with pytest.raises(InputError, match=message):
        read(given)


def test_objects_have_names_and_take_a_sources_keys():
    named = {"path": pd.DataFrame({"q": ["Why?"]}), "field": "q", "name": "mine"}
    given = [pd.DataFrame(ROWS), pd.DataFrame(ROWS[:1]), named, KINDS["splits"]()]
    evals = references.load([Source.parse(part) for part in as_list(given)])
    assert [record.name for record in evals.records] == [
        "dataframe-1",
        "dataframe-2",
        "mine",
        "datasetdict-4",
    ]
    assert [file.name for file in evals.records[3].files] == [f"<DatasetDict 4>[{x}]" for x in "ab"]
    assert read({"path": [{"path": "a.py", "content": "print(1)"}]})[0][1] == "print(1)"


def test_an_object_is_known_by_its_content_and_is_staged_for_workers(tmp_path):
    rows = copy.deepcopy(ROWS)
    source = Source.parse(rows)

    def plan():
        return plan_input(open_input(*locate(source).found), Staging(str(tmp_path)))

    first = plan()
    assert plan().fingerprint == first.fingerprint
    rows[2]["messages"][0]["content"] = "Something else?"
    assert plan().fingerprint != first.fingerprint
    sent = pickle.dumps(plan().pieces[0])
    assert b"Twice that" not in sent
    assert pickle.loads(sent).read()["text"][2].as_py() == "Something else?"
    assert Source.parse(rows) == source != Source.parse(list(rows))


def test_no_object_is_kept_after_the_call():
    frame = pd.DataFrame(ROWS)
    (location,) = locate(Source.parse(frame)).found
    held = [weakref.ref(frame), weakref.ref(location.snapshot)]
    read(frame)
    del frame, location
    gc.collect()
    assert [reference() for reference in held] == [None, None]


def test_a_detector_takes_objects_on_both_sides():
    question = "What is the boiling point of water at sea level in Celsius?"
    evals = datasets.Dataset.from_dict({"id": ["q7"], "question": [question]})
    detector = rewardsmith.Detector(evals, mode="lexical")
    chats = [turns("Hello there."), turns("Hi.", "Hello.", question)]

    for given in (chats, pd.Series(chats), pd.DataFrame({"messages": chats})):
        clean, (leak,) = detector.match(given)
        assert (clean, leak.eval, leak.reference_id, leak.turn) == ([], "dataset", "q7", 1)
    assert all(detector.match(pa.array([question])))
    with pytest.raises(InputError, match="<list>, row 1"):
        detector.match([{"prompt": "Hello there."}, {"prompt": 7}])


def test_an_audit_of_an_object_is_that_of_its_file_and_shows_as_tables(tmp_path):
    rows = [{"prompt": "Why is <b>the sky</b> blue on a clear day?"}, {"prompt": "Name a bird."}]
    path = write_jsonl(tmp_path / "list.jsonl", rows)
    evals = {"path": rows[:1], "name": "<i>mine</i>"}

    held, stored = (
        rewardsmith.audit(given, evals, tmp_path / out, mode="lexical")
        for given, out in ((rows, "held"), (path, "stored"))
    )

    assert held.sources[0].model_copy(update={"name": str(path)}) == stored.sources[0]
    assert read_jsonl(tmp_path / "held/clean/list.jsonl") == rows[1:]
    assert repr(held) == "<Summary: 2 rows: 1 contaminated, 0 suspect, 1 clean, 0 not checked>"
    assert "&lt;i&gt;mine" in held._repr_html_()
