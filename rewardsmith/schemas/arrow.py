"""One Arrow schema per record, derived from its annotations, and conversion both ways."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

R = TypeVar("R")
_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def _arrow_type(annotation: Any) -> pa.DataType:
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        (inner,) = (option for option in get_args(annotation) if option is not NoneType)
        return _arrow_type(inner)
    if origin is Literal:
        return pa.string()
    if origin is tuple:
        return pa.list_(_arrow_type(get_args(annotation)[0]))
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return pa.struct(schema_of(annotation))
    return _SCALARS[annotation]


@cache
def schema_of(record: Any) -> pa.Schema:
    return pa.schema((name, _arrow_type(hint)) for name, hint in get_type_hints(record).items())


@cache
def _adapter(record: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[record])


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    if hasattr(value, "__dataclass_fields__"):
        return {name: _plain(part) for name, part in vars(value).items()}
    return value


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if not pa.types.is_nested(kind):
        return pa.array(values, kind)
    return pa.array([None if value is None else _plain(value) for value in values], kind)


def from_columns(record: type, columns: Mapping[str, Sequence[Any]], length: int) -> pa.Table:
    """Makes a table of `record`s in which every column that is not given is null."""
    schema = schema_of(record)
    arrays = [
        _array(columns[f.name], f.type) if f.name in columns else pa.nulls(length, f.type)
        for f in schema
    ]
    return pa.Table.from_arrays(arrays, schema=schema)


def to_table(record: type[R], rows: Sequence[R]) -> pa.Table:
    columns = {name: [getattr(row, name) for row in rows] for name in get_type_hints(record)}
    return from_columns(record, columns, len(rows))


def from_table(record: type[R], table: pa.Table) -> list[R]:
    rows: list[R] = _adapter(cast(Any, record)).validate_python(table.to_pylist())
    return rows


def from_cells(record: type[R], cells: Mapping[str, Any]) -> R:
    row: R = _adapter(cast(Any, record)).validate_python([cells])[0]
    return row


def with_column(table: pa.Table, name: str, values: Sequence[Any]) -> pa.Table:
    field = table.schema.field(name)
    return table.set_column(table.schema.get_field_index(name), field, _array(values, field.type))


def with_cells(table: pa.Table, name: str, cells: Mapping[int, Any]) -> pa.Table:
    """Replaces a few cells of a column, without turning the others into Python objects."""
    values = _array(list(cells.values()), table.schema.field(name).type)
    return with_cells_at(table, name, list(cells), pa.chunked_array([values]))


def with_cells_at(table: pa.Table, name: str, rows: ArrayLike, values: pa.ChunkedArray) -> pa.Table:
    if not len(values):
        return table
    field, length = table.schema.field(name), len(table)
    both = pa.chunked_array([*table[name].chunks, *values.cast(field.type).chunks])
    picks = np.arange(length)
    picks[np.asarray(rows)] = length + np.arange(len(values))
    return table.set_column(table.schema.get_field_index(name), field, both.take(picks))
