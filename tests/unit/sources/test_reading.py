"""Containers, encodings and shapes."""

import gzip
import json
import tarfile
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import rewardsmith
from rewardsmith import InputError
from rewardsmith.sources.formats import json_lines
from rewardsmith.sources.inputs import Staging, plan_input
from rewardsmith.sources.raw import TOO_DEEP
from rewardsmith.storage import files
from rewardsmith.text import dates
from tests.support.containers import WRITERS, as_csv
from tests.support.files import texts_in, write_jsonl

CASES = Path(__file__).parents[2] / "cases" / "ingest"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
TEXTS = ["Why is the café shut, and why today?", 'Fix:\nprint("a;b")', "None", "007", " =1+1 "]
ROWS = [{"id": f"00{i}", "prompt": text, "extra": "x"} for i, text in enumerate(TEXTS)]

# A workbook cannot hold control characters.
texts = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters='\n\t",;\u2028'),
    min_size=1,
).filter(lambda text: text.strip() and "\ufeff" not in text)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_ingest_cases(cli, name):
    expected, done = EXPECTED[name], cli("inspect", CASES / name, "--json")

    assert done.status == expected.get("exit", 0)
    assert [json.loads(line)["text"] for line in done.out.splitlines()] == expected.get(
        "prompts", []
    )
    assert all(word in done.err for word in expected.get("message_has", []))


@pytest.mark.parametrize("extension", WRITERS)
@given(st.lists(texts, min_size=1, max_size=6))
@example(["\t\na\t"])
def test_any_text_survives_any_container(tmp_path_factory, extension, prompts):
    path = tmp_path_factory.getbasetemp() / f"property.{extension}"
    path.write_bytes(
        WRITERS[extension]([{"id": f"r{i}", "prompt": p} for i, p in enumerate(prompts)])
    )

    # Where the lines of one quoted cell could each be a row, the reader asks what quotes mean.
    assert texts_in(f"{path}#quotes=yes" if extension == "tsv" else path) == prompts


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("name", ["data.txt", "data.json", "data.csv", "data.gz", "data"])
def test_the_extension_does_not_matter(tmp_path, extension, name):
    (tmp_path / name).write_bytes(WRITERS[extension](ROWS))

    (found,) = rewardsmith.inspect(tmp_path / name)

    assert [(p.source_id, p.text, p.row) for p in found] == [
        (r["id"], r["prompt"], i) for i, r in enumerate(ROWS)
    ]


@pytest.mark.parametrize("extension", ["jsonl", "json", "csv", "tsv"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_the_encoding_does_not_matter(tmp_path, extension, encoding):
    path = tmp_path / f"data.{extension}"
    path.write_bytes(WRITERS[extension](ROWS).decode().encode(encoding))

    assert texts_in(path) == TEXTS


@pytest.mark.parametrize(
    "above", ["", "Questions\n", "Export, spring\n\n", ";;\nPrompt;;\n", "sep=;\n"]
)
def test_a_table_is_found_under_its_title(tmp_path, above):
    rows = [{" ID ": row["id"], "User Prompt": row["prompt"], "": ""} for row in ROWS]
    (tmp_path / "a.csv").write_bytes(above.encode() + as_csv(rows, ";") + b";;\r\n\r\n")

    assert texts_in(tmp_path / "a.csv") == TEXTS


@pytest.mark.parametrize("extension", WRITERS)
def test_a_cut_off_file_is_an_error(tmp_path, extension):
    whole = WRITERS[extension]([*ROWS[:1] * 3, {"id": "9", "prompt": "Long, " * 50, "extra": "x"}])
    path = tmp_path / f"data.{extension}"
    path.write_bytes(whole[:-25])

    with pytest.raises(InputError, match="cut off"):
        texts_in(path)


@given(
    st.binary(max_size=200) | st.text('{}[]",:\n\\ prompt;\t1', max_size=60).map(str.encode),
    st.sampled_from(["json", "jsonl", "csv", "txt"]),
)
def test_any_bytes_give_prompts_or_a_short_error(tmp_path_factory, content, extension):
    path = tmp_path_factory.getbasetemp() / f"noise.{extension}"
    path.write_bytes(content)

    try:
        outcome = texts_in(path)
    except InputError as error:
        outcome = path.name in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("content", "field", "expected"),
    [
        (
            '{"custom_id": "a", "body": {"messages": [{"role": "user", "content": "Hi there"}]}}',
            None,
            ["Hi there"],
        ),
        (
            '{"input": [{"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]}',
            None,
            ["Hi"],
        ),
        (
            '[{"role": "user", "content": "One"}]\n[{"role": "user", "content": "Two"}]',
            None,
            ["One", "Two"],
        ),
        ('{"instruction": "Now", "history": [["First", "ok"]]}', None, ["First"]),
        ('{"a": {"b": [{"c": "Deep"}]}, "prompt": "Shallow"}', "a.b[0].c", ["Deep"]),
        ('{"passage": "P.", "question": "Q?"}', "passage+question", ["P.\n\nQ?"]),
        ('{"meta": 1, "train": [{"prompt": "A"}], "test": [{"prompt": "B"}]}', None, ["A", "B"]),
        ('{\n"x1": {"prompt": "A"},\n"x2": {"prompt": "B"}\n}', None, ["A", "B"]),
        ('{\n  "prompt": "A"\n}\n{\n  "prompt": "B"\n}\n', None, ["A", "B"]),
        (
            '{"prompt": "A", "score": NaN}\n{"messages": [{"role": "user", "content": "B"}]}',
            None,
            ["A", "B"],
        ),
        ('prompt,response_a\n"[""A"", ""B""]","[null]"\n', None, ["A"]),
        ('id,messages\n1,"[{""role"": ""user"", ""content"": ""A""}]"\n', None, ["A"]),
        ("prompt\nOne, with a comma\nTwo\n", None, ["One, with a comma", "Two"]),
        ("7,First\n8,Second\n", "1", ["First", "Second"]),
        ("One, two; three\n\n[Four] five\n", None, ["One, two; three", "[Four] five"]),
    ],
)
def test_shapes(tmp_path, content, field, expected):
    (tmp_path / "data").write_text(content)

    assert texts_in(tmp_path / "data", field=field) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", b"prompt,prompt\na,b\n", "two columns named"),
        ("a.csv", b"Why is it so very cold today?,Why is it so very warm today?\n", "no header"),
        ("a.csv", b'id,prompt\n1,"open\n2,"next" one\n', "line 2: a quote opens"),
        ("a.csv", b"id,prompt\n", "no rows"),
        (
            "a.json",
            b'[\n{"prompt": "a"},\n{"prompt" "b"},\n{"prompt": "the last one here"}]',
            "line 3",
        ),
        ("a.json", b"[" * 100_000, "nested more than"),
        ("a.tar", tarfile.TarInfo("a.jsonl").tobuf() + b'{"prompt": "a"}\n' * 9000, "tar archive"),
        ("a.jsonl", b"<!DOCTYPE html><html>", "web page"),
        ("a.jsonl", b'{"prompt": "' + b"x" * (33 << 20) + b'"}\n', "limit of 32 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=expected):
        texts_in(tmp_path / name)


def test_bad_rows_are_set_aside_with_their_lines(tmp_path):
    deep = b'{"prompt": "x", "a": ' + b"[" * 300 + b"]" * 300 + b"}"
    lines = [
        '{"prompt": "é ü ö"}'.encode(),
        b"",
        b'{"prompt": "\xff"}',
        b'{"prompt": 5}',
        b'{"other": 1}',
        deep,
        b'{"prompt": "' + b"y" * 10**6 + b'"}',
    ]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines))

    (found,) = rewardsmith.inspect(tmp_path / "a.jsonl")

    assert [len(prompt.text) for prompt in found] == [5, 10**6]
    assert found.skipped == {"unreadable": 4}
    assert [problem.split("line ")[1][0] for problem in found.problems] == list("3456")


def test_a_piece_sets_aside_a_deep_row_among_valid_ones():
    deep = b'{"prompt": "x", "a": ' + b"[" * 300 + b"]" * 300 + b"}"

    assert json_lines.parse_all([b'{"a": [1]}', deep]) == [{"a": [1]}, TOO_DEEP]


def test_folders_globs_and_urls(tmp_path):
    folder = tmp_path / "in [1]"
    write_jsonl(folder / "a.jsonl", ["A"])
    write_jsonl(folder / "deep" / "b.jsonl", ["B"])
    write_jsonl(folder / ".hidden" / "c.jsonl", ["C"])
    (folder / "README.txt").write_text("Not a prompt")
    files.write_bytes("memory://reading/d.jsonl.gz", gzip.compress(b'{"prompt": "D"}'))

    assert texts_in(folder) == texts_in(f"file://{folder}") == ["A", "B"]
    assert texts_in(f"{tmp_path}/*/**/b.*") == ["B"]
    assert texts_in("memory://reading") == texts_in("memory://reading/*.gz") == ["D"]


def test_what_datasets_saves_and_loads(tmp_path):
    splits = {
        name: datasets.Dataset.from_list(rows)
        for name, rows in (("test", ROWS[:2]), ("train", ROWS[2:]))
    }
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "saved")
    for name, split in splits.items():
        split.to_parquet(tmp_path / "repo" / f"{name}.parquet")

    assert texts_in(tmp_path / "saved") == TEXTS
    assert texts_in(f"hf:{tmp_path}/repo#split=train") == TEXTS[2:]
    assert sorted(texts_in(f"hf:{tmp_path}/repo")) == sorted(TEXTS)
    (tmp_path / "saved/test/state.json").write_text("{")
    assert texts_in(tmp_path / "saved") == TEXTS


@pytest.mark.parametrize("extension", ["jsonl", "parquet", "csv", "jsonl.gz"])
def test_one_file_spreads_over_pieces_that_give_the_same_rows(tmp_path, monkeypatch, extension):
    for name, value in (
        ("pieces.BLOCK_BYTES", 200),
        ("pieces.BATCH_ROWS", 7),
        ("reader.BATCH_ROWS", 7),
    ):
        monkeypatch.setattr(f"rewardsmith.sources.{name}", value)
    rows, path = ROWS * 8, tmp_path / f"a.{extension}"
    path.write_bytes(WRITERS[extension](rows))
    if extension == "jsonl":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n", 9))
    if extension == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=4)
    opened = rewardsmith.inspect(path)[0]._input

    plan = plan_input(opened, Staging(str(tmp_path / "staged")))

    assert len(plan.pieces) >= 5
    assert pa.concat_tables(piece.read() for piece in plan.pieces) == pa.concat_tables(
        opened.tables()
    )


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-04-13", "2026-04-14T01:00:00+02:00", "2026/04/13", "13.04.2026", "13/04/26",
        "4/13/2026 9:05 PM", "13 Apr 2026", "April 13th, 2026", "20260413", "2026年4月13日",
        1776081600, "1776081600000", 1776081600.5, "46125", "46125,5", "20260413093000",
        202604130930, "20260413093000123", "20260413_093000", "13. 04. 2026",
        "Sun Apr 12 2026 23:30:00 GMT-0700 (Pacific Daylight Time)", "1776081600000000000",
    ],
)  # fmt: skip
def test_date_spellings(spelling):
    assert dates.parse(spelling, None) == "2026-04-13"


@pytest.mark.parametrize(
    "value", ["n/a", "", "April", "12:30", "2026", 7, True, None, "31/31/2026"]
)
def test_what_is_not_a_date(value):
    assert dates.parse(value, None) is None


@pytest.mark.parametrize("text", ["2019031409", "26-04-03", "Fri, 03/04/2026", "03 04 2026"])
def test_what_could_be_two_days_is_neither(text):
    with pytest.raises(dates.AmbiguousDate):
        dates.parse(text, None)


def test_a_column_settles_its_own_ambiguous_dates(tmp_path):
    def first_date(*days, options=""):
        path = write_jsonl(tmp_path / "a.jsonl", [{"prompt": "p", "date": day} for day in days])
        return next(iter(rewardsmith.inspect(f"{path}{options}")[0])).date

    assert first_date("03/04/2026", "25/04/2026") == "2026-04-03"
    assert first_date("03/04/2026", "04/25/2026") == "2026-03-04"
    assert first_date("03/04/2026", options="#day_first=yes") == "2026-04-03"
    assert first_date("03/04/2026") == "03/04/2026"


def test_the_public_files_have_the_rows_that_their_list_gives(data):
    if not (data / "SOURCES.md").exists():
        pytest.skip("the data folder has no SOURCES.md with row counts")
    listed = [
        line.split(" | ")
        for line in (data / "SOURCES.md").read_text().splitlines()
        if line.startswith(("| evals/", "| prompts/"))
    ]
    prompts = {}
    for cells in listed:
        (found,) = rewardsmith.inspect(data / cells[0][2:])
        prompts[Path(cells[0]).name] = sum(1 for _ in found)
        assert found.prompts + found.skipped.total() == int(cells[5]), cells[0]
        assert "oasst" in cells[0] or not found.skipped

    assert len(prompts) == 34
    assert prompts["oasst1_en_validation_messages.jsonl"] == 188
