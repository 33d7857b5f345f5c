"""The element that transforms pass along, and the base class of them all."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self, dataclass_transform

import apache_beam as beam
import pyarrow as pa

from rewardsmith.models import worker_models
from rewardsmith.models.fingerprints import fields_of
from rewardsmith.models.worker_models import WorkerModels
from rewardsmith.schemas.statistics import Statistics
from rewardsmith.storage.tables import Rows


def first_member(batch: int) -> int:
    """Gives the number of a batch's first row among the rows of all batches."""
    return batch << 32


@dataclass(frozen=True)
class Batch:
    """Some rows, with what has been counted about them."""

    table: pa.Table
    number: int = 0
    """Tells it from the other batches of its input."""
    statistics: Statistics = field(default_factory=Statistics)
    is_context: bool = False
    """Whether it only informs decisions about the other batches, and is not passed on."""
    originals: Any = None
    """The caller's own rows, one for each of the table's. They pass through untouched."""
    found: pa.Table | None = None
    """What the pass before found about these rows, if that does not come as a side input."""
    entered: int | None = None
    """How many rows a stage read for it, and so must write."""

    @property
    def first_member(self) -> int:
        return first_member(self.number)

    def with_table(self, table: pa.Table, *counted: Statistics) -> Self:
        return replace(self, table=table, statistics=sum(counted, self.statistics))


@dataclass(frozen=True)
class Runtime:
    """How a transform runs, which never changes what it gives."""

    spill_to: str | None = None
    """A folder for what would otherwise pass through the runner's shuffle."""
    models: WorkerModels | None = None
    """For workers on other machines."""


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Transform(beam.PTransform):
    """A PTransform over `Batch`es, whose fields are all its settings.

    Every subclass is a dataclass, and implements `process`. Fields with `compare=False` stay out
    of its fingerprint.
    """

    runtime = Runtime()
    found: tuple[Rows, ...] = ()
    """What the pass before this one gave, if it is one of several."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, eq=False, repr=False)

    def __post_init__(self) -> None:
        super().__init__()

    @property
    def uses_models(self) -> bool:
        """Whether it should have the machine to itself, and not share it with its own copies."""
        return False

    @property
    def shares_limits(self) -> bool:
        """Whether its batches draw on one limit, such as a server's, however many workers run."""
        return False

    @property
    def turns_per_row(self) -> int:
        """How many times it gives each row to `Client.run`, from which progress is estimated."""
        return 1

    def process(self, batch: Batch) -> Batch:
        """Handles one batch. Every row comes out again, a rejected one with its `drop`."""
        raise NotImplementedError

    def fingerprint(self) -> object:
        """Gives, as JSON values, all that decides its output apart from its input."""
        return fields_of(self)

    def passes(self) -> Sequence["Transform"]:
        """Lists the transforms that each read the whole input, and see what the last one gave."""
        return [self]

    def bound(self, found: Iterable[Rows] = (), runtime: Runtime | None = None) -> Self:
        """Makes a copy that knows the pass before it, or how to run."""
        bound = copy.copy(self)
        bound.found, bound.runtime = tuple(found) or self.found, runtime or self.runtime
        return bound

    def expand(self, batches: Any) -> Any:
        return self.apply_to(batches)

    def apply_to(self, batches: Any, *side: Any) -> Any:
        """Builds its part of the graph. `side` may hold `found` as a side input."""
        return batches | self.call(lambda bound, batch: [bound.process(batch)], side, Batch)

    def call(
        self, function: Callable[[Any, Any], Iterable[Any]], side: Sequence[Any], gives: Any
    ) -> Any:
        """Makes a ParDo that calls `function` with this transform and each element."""
        return beam.ParDo(_Call(self, function), *side).with_output_types(gives)


# A cluster's worker outlives runs, and has to load models as the present run's driver does.
_follow = lru_cache(maxsize=1)(worker_models.unpack)


class _Call(beam.DoFn):
    def __init__(self, transform: Transform, function: Callable[[Any, Any], Iterable[Any]]) -> None:
        self._transform, self._function = transform, function

    def setup(self) -> None:
        if models := self._transform.runtime.models:
            _follow(models)

    def process(self, element: Any, found: Any = ()) -> Iterator[Any]:
        yield from self._function(self._transform.bound(found), element)
