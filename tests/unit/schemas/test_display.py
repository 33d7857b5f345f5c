"""Results as tables in a notebook."""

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
