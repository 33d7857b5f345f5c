"""Results as tables in a notebook."""

import re
from itertools import count

from rewardsmith.schemas.display import Displayed, DisplayTable

MARKUP = "<script>alert(1)</script>"


class Result(Displayed):
    def _headline(self):
        return f"1 file, {MARKUP}"

    def _tables(self):
        rows = ((MARKUP + "\ud800" + "x" * 500, n + 1000, 0.5, None) for n in count())
        return [DisplayTable(MARKUP, [MARKUP, "b", "c", "d"], rows), DisplayTable("Empty", [], [])]


def test_text_is_escaped_and_long_tables_and_cells_are_cut():
    page = Result()._repr_html_().encode().decode()
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 33
    assert "the first 30 rows" in page
    assert ("1,029" in page, "1,030" in page, "0.500" in page) == (True, False, True)
    assert "x" * 201 not in page
    assert "Empty" not in page
    assert repr(Result()) == f"<Result: 1 file, {MARKUP}>"


def test_headers_line_up_with_their_columns_and_a_sentence_is_not_cut():
    class Scores(Result):
        def _tables(self):
            yield DisplayTable("Plain", ["name", "count"], [[None, 1], ["a", 2]])
            yield DisplayTable("Formatted", ["name", "score"], [["a", "50%"]], labels=1)
            yield DisplayTable.of_lines("Notes", ["x" * 500])

    page = Scores()._repr_html_()

    assert re.findall(r"text-align:(\w+)", page) == ["left", "right"] * 5 + ["left"]
    assert "x" * 500 in page
