"""A copy without some rows keeps all else that its file had."""

import datetime

import datasets
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import rewardsmith
from tests.support.containers import WRITERS
from tests.support.files import FERRY, FRESH, copy_without, read_parquet, texts_in

PROMPTS = [FRESH, FERRY, "How do I boil an egg?"]


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("leaks", [(), (0,), (1, 3), (0, 1, 2)])
def test_the_clean_copy_keeps_its_format_and_columns(tmp_path, extension, leaks):
    rows = [
        {
            "id": f"r{i}",
            "prompt": FERRY if i in leaks else f'Line "{i}",\nline two',
            "extra": f"é{i}",
        }
        for i in range(4)
    ]
    path, expected = tmp_path / f"in.{extension}", tmp_path / f"expected.{extension}"
    path.write_bytes(WRITERS[extension](rows))
    expected.write_bytes(WRITERS[extension]([row for i, row in enumerate(rows) if i not in leaks]))

    copy = copy_without(path, leaks)

    assert rewardsmith.inspect(copy)[0].format == rewardsmith.inspect(path)[0].format
    for column in rows[0]:
        assert texts_in(copy, field=column) == texts_in(expected, field=column)


@pytest.mark.parametrize("codec", ["zstd", "none", {"prompt": "gzip", "n": "snappy"}])
def test_parquet_keeps_its_types_and_compression(tmp_path, codec):
    columns = {
        "prompt": pa.array(PROMPTS, pa.string_view()),
        "topic": pa.array(["a", "b", "a"]).dictionary_encode(),
        "n": pa.array([2**63 + 1, 1, None], pa.uint64()),
    }
    path, copy = tmp_path / "a.parquet", tmp_path / "clean/a.parquet"
    pq.write_table(pa.table(columns), path, compression=codec)

    copy_without(path, [1])

    groups = (pq.read_metadata(each).row_group(0) for each in (path, copy))
    before, after = ([group.column(i).compression for i in range(3)] for group in groups)
    assert before == after
    assert pq.read_schema(copy) == pq.read_schema(path)
    assert read_parquet(copy) == read_parquet(path)[::2]


def test_feather_keeps_its_compression(tmp_path):
    path = tmp_path / "a.feather"
    feather.write_feather(pa.table({"prompt": PROMPTS * 500}), path, compression="zstd")

    copy_without(path, range(1, 1500, 3))

    copy = tmp_path / "clean/a.feather"
    assert copy.stat().st_size < 10_000
    assert feather.read_table(copy)["prompt"].to_pylist() == PROMPTS[::2] * 500


@pytest.mark.parametrize("name", ["id", None])
def test_ids_that_pandas_stored_as_a_range_are_kept(tmp_path, name):
    frame = pd.DataFrame({"prompt": PROMPTS}, index=pd.RangeIndex(100, 103, name=name))
    frame.to_parquet(tmp_path / "a.parquet")

    copy_without(tmp_path / "a.parquet", [1])

    copy = pd.read_parquet(tmp_path / "clean/a.parquet")
    assert (copy.index.name, list(copy.index), list(copy)) == (name, [100, 102], ["prompt"])


def test_a_workbook_keeps_each_rows_values_and_no_unread_sheet(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(2026, 4, 13)
    for row in (
        ["prompt", "topic", "n"],
        [FERRY, "food", 1],
        [FRESH, None, day],
        ["=1+1", "007", repr(0.1 + 0.2)],
    ):
        book.active.append(row)
    book.active["A4"].data_type, book.active["C4"].data_type = "s", "n"
    book.active.merge_cells("B2:B3")
    book.create_sheet("Notes").append([FERRY])
    book.save(tmp_path / "a.xlsx")

    copy_without(tmp_path / "a.xlsx", [0])

    (sheet,) = openpyxl.load_workbook(tmp_path / "clean/a.xlsx", data_only=True)
    assert list(sheet.values)[1:] == [(FRESH, "food", day), ("=1+1", "007", 0.1 + 0.2)]


def test_a_saved_data_set_is_the_files_that_its_state_lists(tmp_path):
    datasets.Dataset.from_dict({"prompt": PROMPTS}).save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"n": 1}).shuffle(seed=0)

    assert len(list((tmp_path / "saved").glob("*.arrow"))) > 1
    assert texts_in(tmp_path / "saved") == PROMPTS
