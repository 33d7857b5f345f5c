import csv
import io

import openpyxl
import pytest

from rewardsmith import InputError
from rewardsmith.reviews import decisions, sheet
from rewardsmith.subsets import assembly
from tests.support.subsets import prompt, recorded

TEXTS = ["=1+1", "\t@SUM(A1)", "1/2", '- café\x07, "quoted"\nline']
ITEM = assembly.make(
    prompt("+q", posed="+q"), [recorded(TEXTS[0])], [recorded(text) for text in TEXTS[1:]]
)
ITEMS = {decisions.key_of(ITEM): ITEM}


def filled(tmp_path, answer, *, delimiter=",", encoding="utf-8-sig", **changes):
    """The sheet as a spreadsheet would save it, with `answer` given the chosen reply's letter."""
    path = tmp_path / "sheet.csv"
    sheet.write(str(path), [ITEM])
    (row,) = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
    letter = next(name for name, text in row.items() if text.endswith(TEXTS[0]))
    with path.open("w", newline="", encoding=encoding, errors="replace") as file:
        writer = csv.DictWriter(file, list(row), delimiter=delimiter)
        writer.writeheader()
        writer.writerow(row | {"right": answer.format(letter, lower=letter.lower())} | changes)
    return str(path)


def test_no_cell_can_be_taken_for_a_formula_or_a_date(tmp_path):
    for name in ("s.csv", "s.xlsx"):
        sheet.write(str(tmp_path / name), [ITEM])

    _, row = csv.reader(io.StringIO((tmp_path / "s.csv").read_text("utf-8-sig")))
    assert [cell[0] for cell in (row[3], *row[6:])] == ["'"] * 5
    cells = [cell for cell in openpyxl.load_workbook(tmp_path / "s.xlsx").active[2] if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert set(TEXTS[:3]) < {cell.value for cell in cells}


@pytest.mark.parametrize(
    ("answer", "saving", "verdicts"),
    [
        ("{}", {}, ["agree"]),
        (" {lower}. ", {"delimiter": ";", "encoding": "cp1252"}, ["agree"]),
        ("A, b and CD", {"delimiter": "\t", "encoding": "utf-16"}, ["dispute"]),
        ("None", {}, ["dispute"]),
        ("?", {}, ["unsure"]),
        ("", {}, []),
    ],
)
def test_a_filled_sheet_is_read_however_it_was_saved(tmp_path, answer, saving, verdicts):
    read = sheet.read(filled(tmp_path, answer, **saving), ITEMS, "x")

    assert [one.verdict for one in read] == verdicts


@pytest.mark.parametrize(
    ("answer", "changes", "words"),
    [
        ("E", {}, "letters from A to D"),
        ("bad", {}, "no answer"),
        ("A-C", {}, "no answer"),
        ("A", {"key": "r0"}, "no item"),
    ],
)
def test_a_bad_row_is_named(tmp_path, answer, changes, words):
    with pytest.raises(InputError, match=f"sheet.csv, line 2: .*{words}"):
        sheet.read(filled(tmp_path, answer, **changes), ITEMS, "x")


def test_a_sheet_with_work_in_it_is_never_replaced(tmp_path):
    path = filled(tmp_path, "{}")
    other = assembly.make(prompt("r", posed="r"), [recorded("a")], [recorded("b")])

    sheet.write(path, [ITEM])
    with pytest.raises(InputError, match="left alone"):
        sheet.write(path, [other])
    assert len(sheet.read(path, ITEMS, "x")) == 1


def test_a_reviewer_can_take_back_only_their_own_dispute(tmp_path):
    url = str(tmp_path / "reviews.jsonl")

    def add(by, verdict):
        about = {"item": ITEM.id, "subset": "Math", "key": decisions.key_of(ITEM)}
        decisions.add(url, [decisions.Decision(by=by, verdict=verdict, **about)])
        return decisions.measure(decisions.load(url), [ITEM]).disputed

    assert [add("x", "dispute"), add("y", "agree"), add("x", "unsure")] == [1, 1, 1]
    assert add("x", "agree") == 0


@pytest.mark.parametrize(("first", "reviewed"), [([False], 1), ([True], None), ([], None)])
def test_a_second_look_at_a_suspect_item_leaves_it_in_the_random_sample(first, reviewed):
    def dispute(is_suspect):
        about = {"item": ITEM.id, "subset": ITEM.subset, "key": decisions.key_of(ITEM)}
        return decisions.Decision(**about, verdict="dispute", by="us", is_suspect=is_suspect)

    record = decisions.measure(decisions.merged(map(dispute, first), [dispute(True)]), [ITEM])

    assert (record and record.reviewed) == reviewed
