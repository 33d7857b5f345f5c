"""Shows a result as a table, in a notebook and at Python's prompt."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import NamedTuple, Self

_MOST_ROWS = 30
_MOST_CHARACTERS = 200  # in one cell


class DisplayTable(NamedTuple):
    caption: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]
    """Only the rows that are shown are taken from it."""
    labels: int | None = None
    """How many columns come before the figures, where those are formatted already."""

    @classmethod
    def of(cls, caption: str, records: Iterable[object], *names: str) -> Self:
        """Makes a table with a column for each of these attributes of the records."""
        rows = ([getattr(record, name) for name in names] for record in records)
        return cls(caption, [name.replace("_", " ") for name in names], rows)

    @classmethod
    def of_lines(cls, caption: str, lines: Iterable[str]) -> Self:
        """Makes a table with no columns, of one sentence a row."""
        return cls(caption, [], ([line] for line in lines))


class Displayed:
    """A result that a notebook shows as tables, and whose `repr` is one line.

    Name it first among the bases, and give a dataclass `repr=False`.
    """

    def _headline(self) -> str:
        """Returns the result in a few words, such as `120 rows, 3 contaminated`."""
        raise NotImplementedError

    def _tables(self) -> Iterable[DisplayTable]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def _repr_html_(self) -> str:
        tables = "".join(map(_html, self._tables()))
        # The classes stop Jupyter from typesetting what stands between two dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{_escaped(cell_text(self._headline()))}</strong></p>{tables}</div>"
        )


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}"
    text = "" if value is None else f"{value:,}" if type(value) is int else str(value)
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


def _escaped(text: str) -> str:
    return escape(text).encode(errors="replace").decode()  # half a surrogate pair cannot be sent


def _html(table: DisplayTable) -> str:
    """Renders a table, or nothing for one without rows."""
    if not (rows := list(islice(table.rows, _MOST_ROWS + 1))):
        return ""
    texts = {column for cells in rows for column, cell in enumerate(cells) if isinstance(cell, str)}
    left = range(table.labels) if table.labels else texts

    def row(cells: Iterable[object], tag: str) -> str:
        shown = []
        for column, value in enumerate(cells):
            side = "left" if column in left else "right"
            text = cell_text(value) if table.columns else str(value)  # a sentence is never cut
            shown.append(f'<{tag} style="text-align:{side}">{_escaped(text)}</{tag}>')
        return f"<tr>{''.join(shown)}</tr>"

    body = "".join(row(cells, "td") for cells in rows[:_MOST_ROWS])
    cut = f" (the first {_MOST_ROWS} rows)" if len(rows) > _MOST_ROWS else ""
    return (
        f"<table><caption>{_escaped(table.caption)}{cut}</caption>"
        f"<thead>{row(table.columns, 'th')}</thead><tbody>{body}</tbody></table>"
    )
