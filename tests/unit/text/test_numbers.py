"""One rule for numbers in golds, scores and PPO tables."""

import openpyxl
import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.scoring.benchmarks import ppo_table
from rewardsmith.text import numbers


@pytest.mark.parametrize(
    ("column", "delimiter", "expected"),
    [
        (
            ["12,5", "1.250", "2,125", "1.234,5", "1 234,5"],
            ";",
            [12.5, 1250, 2.125, 1234.5, 1234.5],
        ),
        (["12.5", "1.250", "2,125", "1,234.5", "1'234"], ";", [12.5, 1.25, 2125, 1234.5, 1234]),
        (["7.125", "−3", "1e-3", ".5"], ",", [7.125, -3, 0.001, 0.5]),
        (["0,125", "7,125", "-1,5E3"], ";", [0.125, 7.125, -1500]),
        (["", "n/a", "nan", "1,2,3", "1e999", "2²", "-"], ",", [None] * 7),
    ],
)
def test_a_column_settles_its_own_numbers(column, delimiter, expected):
    mark = numbers.mark_of(column, delimiter)

    assert [numbers.read(cell, mark) for cell in column] == expected


@pytest.mark.parametrize(
    ("column", "delimiter"), [(["2,125"], ","), (["1.204"], ";"), (["1.204", "1,5", "1.5"], ",")]
)
def test_a_number_with_two_readings_is_an_error(column, delimiter):
    with pytest.raises(numbers.Ambiguous, match="#decimal="):
        numbers.read(column[0], numbers.mark_of(column, delimiter))


def golds(tmp_path, cells, delimiter, options=""):
    rows = [f'"{a}"{delimiter}"{b}"\n' for a, b in [("prompt", "gold"), *enumerate(cells)]]
    (tmp_path / "a.csv").write_text("".join(rows))
    (found,) = rewardsmith.inspect(f"{tmp_path}/a.csv#gold_field=gold{options}")
    return [prompt.gold for prompt in found]


def test_golds_get_a_decimal_point_and_formulas_stay(tmp_path):
    german, formulas = (
        ["12,5", "2,125 €", "1.250", "1,250", "(1,2)"],
        ["1,2", "x+1", "0.5", "10,080"],
    )

    assert golds(tmp_path, german, ";") == ["12.5", "2.125 €", "1250", "1.25", "(1,2)"]
    assert golds(tmp_path, formulas, ",") == [*formulas[:3], "10080"]


def test_a_gold_with_two_readings_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 3: '2,125' could be 2125 or 2\.125"):
        golds(tmp_path, ["7", "2,125"], ",")
    assert golds(tmp_path, ["7", "2,125"], ",", ",decimal=comma") == ["7", "2.125"]


def test_a_comma_is_no_decimal_mark_on_the_word_of_one_gold(tmp_path):
    with pytest.raises(InputError, match=r"'2,3' could be 2\.3 or a list"):
        golds(tmp_path, ["2,3", "1,000", "3.142"], ",")


def test_a_number_that_a_workbook_stored_needs_no_reading(tmp_path):
    book = openpyxl.Workbook()
    for row in ["prompt", "gold"], ["a", "12,5"], ["b", 3.142]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")

    (found,) = rewardsmith.inspect(f"{tmp_path}/a.xlsx#gold_field=gold,decimal=comma")

    assert [prompt.gold for prompt in found] == ["12.5", "3.142"]


def test_a_ppo_table_is_read_by_its_own_decimal_mark(tmp_path):
    (tmp_path / "ppo.csv").write_text("model;mean;elo\na;48,1;987\nb;55,25;1.204\n")

    (mean, elo), _ = ppo_table.read(tmp_path / "ppo.csv", {"a": ["a"], "b": ["b"]})

    assert (mean.values, elo.values) == ({"a": 48.1, "b": 55.25}, {"a": 987, "b": 1204})
