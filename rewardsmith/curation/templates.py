"""Drops the prompts of a template that too many fill."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from rewardsmith.curation import decisions
from rewardsmith.curation.decisions import KEY, MEMBER
from rewardsmith.curation.pairs import group_bounds
from rewardsmith.schemas.records import Drop
from rewardsmith.text import tokens as tk
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array, Tokens

# Prompts that open with this many equal tokens, numbers aside, fill in the same template.
TEMPLATE_TOKENS = 12


@kernel
def template_keys(tokens: Tokens) -> tuple[Array, Array]:
    """Returns keys, and the text of each. A text that is no longer than an opening has none."""
    texts = np.flatnonzero(np.diff(tokens.offsets) > TEMPLATE_TOKENS)
    keys = np.zeros(len(texts), np.uint64)
    for i, text in enumerate(texts):
        for at in range(tokens.offsets[text], tokens.offsets[text] + TEMPLATE_TOKENS):
            keys[i] = tk.mix(keys[i], tk.folded(tokens.all[at]), 2)
    return keys, texts


def _summed(keys: Array, *columns: Array) -> tuple[Array, ...]:
    """Gives each key's prompts, those with no answer, and its least and greatest answer."""
    starts = group_bounds(keys)[:-1]
    ways = zip((np.add, np.add, np.minimum, np.maximum), columns, strict=True)
    return keys[starts], *(way.reduceat(column, starts) for way, column in ways)


def _families(table: pa.Table) -> tuple[Array, ...]:
    openings = table.select([KEY, "answer"]).filter(table["drop"].is_null())
    answers = openings["answer"].to_numpy().astype(np.int64)
    least = np.where(answers, answers, 1 << 32)
    return _summed(
        openings[KEY].to_numpy(), np.ones_like(answers), 1 * (answers == 0), least, answers
    )


def overfilled(tables: Iterable[pa.Table], most: int) -> Iterator[pa.Table]:
    """Gives decisions, from openings that are sorted by key. It reads them twice.

    A row that has a `drop` already is passed on, and does not count. A prompt with a gold answer
    is a puzzle if its template has several answers, and does not count either.
    """
    if not (parts := [*map(_families, tables)]):
        return
    keys, sizes, unanswered, least, greatest = _summed(
        *map(np.concatenate, zip(*parts, strict=True))
    )
    has_puzzles = least < greatest
    sizes = np.where(has_puzzles, unanswered, sizes)
    for table in tables:
        yield table.select([MEMBER, "drop"]).filter(table["drop"].is_valid())
        openings = table.select([KEY, MEMBER, "answer"]).filter(table["drop"].is_null())
        family = np.searchsorted(keys, openings[KEY].to_numpy())
        is_puzzle = has_puzzles[family] & (openings["answer"].to_numpy() > 0)
        goes = (sizes[family] > most) & ~is_puzzle
        distinct, picks = np.unique(sizes[family][goes], return_inverse=True)
        drops = [
            Drop("template", f"{size} prompts open with the same {TEMPLATE_TOKENS} tokens")
            for size in distinct
        ]
        column = decisions.table(distinct, drop=drops)["drop"].take(picks)
        yield decisions.table(openings[MEMBER].to_numpy()[goes], drop=column)
