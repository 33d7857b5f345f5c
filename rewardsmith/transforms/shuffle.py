"""A pass that sorts keys from all batches, reduces them, and hands each batch its own results.

In a build the sort is external, in `pipelines.sorting`. Anywhere else the runner's shuffle does it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rewardsmith.curation.decisions import KEY
from rewardsmith.storage.runs import Limits
from rewardsmith.transforms.base import Batch, Transform
from rewardsmith.transforms.regroup import BUCKET, Regroup

NOTHING = pa.table({})
"""No rows, of any kind."""


class Reducer(NamedTuple):
    reduce: Callable[[Iterable[pa.Table]], Iterable[pa.Table]]
    """Takes tables in the order of `key`, and may go over them twice. A key can span several."""
    is_sequential: bool = False
    """Whether one call must see all the keys. Otherwise each sees all the rows of some keys."""


class Shuffle(Transform):
    """Feeds the keys of all batches through reducers, the last of which names rows by `member`."""

    _: KW_ONLY
    buckets: int = 1
    """For the runner's shuffle."""
    limits: Limits = Limits()
    """For the external sort."""

    def keys(self, batch: Batch) -> pa.Table:
        """Picks what has to be seen together, with a column `key`."""
        raise NotImplementedError

    def reducers(self) -> Sequence[Reducer]:
        raise NotImplementedError

    def _regroups(self) -> list[Regroup]:
        return [_Reduce(one, 1 if one.is_sequential else self.buckets) for one in self.reducers()]

    def _keyed(self, batch: Batch) -> list[Batch]:
        return [Batch(self.keys(batch), batch.number)]

    def apply_to(self, batches: Any, *side: Any) -> Any:
        made = batches | "Keys" >> self.call(Shuffle._keyed, side, Batch)
        for number, regroup in enumerate(self._regroups(), 1):
            made |= f"Reduce {number}" >> regroup
        return made

    def run(self, batches: Sequence[Batch]) -> list[Batch]:
        made = [keyed for batch in batches for keyed in self._keyed(batch)]
        for regroup in self._regroups():
            made = regroup.run(made)
        return made


class _Reduce(Regroup):
    reducer: Reducer
    count: int

    @property
    def buckets(self) -> int:
        return self.count

    def keys(self, batch: Batch) -> pa.Table:
        if self.count == 1 or not batch.table.num_columns:
            return batch.table
        keys = batch.table[KEY].to_numpy() >> np.uint64(1)  # most keys are odd
        return batch.table.append_column(BUCKET, pa.array(keys % np.uint64(self.count)))

    def combine(self, keys: pa.Table) -> pa.Table:
        tables = [*self.reducer.reduce([keys.sort_by(KEY)])] if len(keys) else []
        return pa.concat_tables(tables) if tables else NOTHING
