"""The columns of a release, as its records define them, and the values that the format fixes."""

import re
from dataclasses import MISSING, fields
from types import NoneType
from typing import Any, cast, get_args, get_type_hints

import pyarrow as pa

from rewardsmith.schemas.arrow import schema_of
from rewardsmith.schemas.records import Item, Needle

RESERVED = ("messages", "text", "input")
"""RewardBench's loaders would score the first in place of a reply, and overwrite the others."""
TIES = "Ties"
"""The one subset whose rows may have several right replies."""
TIES_ID = re.compile(r"(ref|tied):(0|[1-9][0-9]{0,29})")
CONTROL = "needle_control"
"""The config whose pairs have no wrong side."""


def record_of(config: str) -> type[Item]:
    return Item if config == "default" else Needle


def schema(config: str) -> pa.Schema:
    return schema_of(cast(Any, record_of(config)))


def _takes_none(annotation: object) -> bool:
    return annotation is NoneType or any(map(_takes_none, get_args(annotation)))


NULLABLE = {name for name, annotation in get_type_hints(Needle).items() if _takes_none(annotation)}
OPTIONAL = {field.name for field in fields(Needle) if field.default is not MISSING}
"""A release may be older than these columns, and its rows are then read with their defaults."""
