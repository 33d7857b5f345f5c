"""Stores and applies what a pass over all the rows has decided about single ones.

Such a pass knows each row by a number, in the column `member`. A table of decisions holds that
number, and the row's new value in each column that changes.
"""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from rewardsmith.schemas import arrow
from rewardsmith.schemas.offers import Assembled
from rewardsmith.schemas.records import Drop
from rewardsmith.text.tokens import Array

MEMBER = "member"
KEY = "key"
"""The column by which such a pass brings rows together."""


def table(members: Sequence[int] | Array, **changes: Sequence[Any]) -> pa.Table:
    """Makes a table of decisions. Each change names a column, and gives a value for each member."""
    changed = arrow.from_columns(Assembled, changes, len(members)).select(list(changes))
    return changed.add_column(0, MEMBER, pa.array(members, pa.int64()))


def apply(rows: pa.Table, first: int, decided: pa.Table | None, otherwise: Drop | None) -> pa.Table:
    """Changes the rows, which are numbered from `first`. `otherwise` drops all that are left."""
    if otherwise:
        drop = pa.scalar(vars(otherwise), rows["drop"].type)
        rows = arrow.with_column(rows, "drop", pa.repeat(drop, len(rows)))
    if decided is None:
        return rows
    positions, changes = decided[MEMBER].to_numpy() - first, decided.drop_columns(MEMBER)
    for column, values in zip(changes.schema, changes.columns, strict=True):
        if column.name not in rows.column_names:
            rows = rows.append_column(column, pa.nulls(len(rows), column.type))
        rows = arrow.with_cells_at(rows, column.name, positions, values)
    return rows
