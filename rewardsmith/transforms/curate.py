"""Turns the pool into the prompts that each subset will use."""

import pyarrow as pa

from rewardsmith.curation import annotate, screen, selection
from rewardsmith.curation.annotate import Annotators
from rewardsmith.curation.selection import Needs
from rewardsmith.models.client import Client
from rewardsmith.schemas import arrow
from rewardsmith.schemas.curation import Curation
from rewardsmith.schemas.records import Candidate, Drop, Prompt
from rewardsmith.schemas.statistics import Statistics
from rewardsmith.sources.raw import place_of
from rewardsmith.subsets.base import PoolSubsets
from rewardsmith.transforms.base import Batch, Transform
from rewardsmith.transforms.regroup import Regroup, with_members


class Curate(Transform):
    """Applies the rules that judge each prompt by itself."""

    rules: Curation

    def fingerprint(self) -> object:
        later = {"not_in", "quality", "domain", "shortlist"}
        return self.rules.model_dump(mode="json", exclude=later)

    def process(self, batch: Batch) -> Batch:
        results = []
        for row in batch.table.select(["text", "date", "needs", "file", "line", "row"]).to_pylist():
            place = place_of(row["file"], row["line"], row["row"])
            if stale := screen.check_date(row["date"], self.rules, place):
                results.append(screen.Screened(stale))
            else:
                results.append(screen.check_text(row["text"], row["needs"], self.rules))
        table = arrow.with_column(batch.table, "language", [found.language for found in results])
        return batch.with_table(arrow.with_column(table, "drop", [found.drop for found in results]))


class Shortlist(Regroup):
    """Draws the prompts that models will read: `factor` times as many as the subsets need."""

    needs: Needs
    factor: int
    seed: int

    def keys(self, batch: Batch) -> pa.Table:
        keys = selection.keys_of(with_members(batch), self.needs, self.seed)
        return selection.shortlisted(keys, self.needs, self.factor)

    def combine(self, keys: pa.Table) -> pa.Table:
        return selection.shortlist(keys, self.needs, self.factor)


class _Annotating(Transform):
    rules: Curation
    client: Client

    @property
    def uses_models(self) -> bool:
        return True

    def fingerprint(self) -> object:
        return [super().fingerprint(), annotate.models_of(self.rules, self.client.cache_root)]


class Annotate(_Annotating):
    """Scores quality, drops what is below the minimum, and names a domain."""

    @property
    def shares_limits(self) -> bool:
        return self.client.has_limits(self.rules.judges())

    def process(self, batch: Batch) -> Batch:
        annotators, texts = Annotators(self.rules, self.client), batch.table["text"].to_pylist()
        quality = annotators.quality(texts)
        drops = [*map(self._drop, quality)]
        good = [row for row, drop in enumerate(drops) if drop is None]
        domains = annotators.domains([texts[row] for row in good]) if good else []
        table = arrow.with_column(arrow.with_column(batch.table, "quality", quality), "drop", drops)
        table = arrow.with_cells(table, "domain", dict(zip(good, domains, strict=True)))
        return batch.with_table(table, Statistics(calls=annotators.calls))

    def _drop(self, quality: float | None) -> Drop | None:
        if quality is None:
            return Drop("quality_unknown", "the judge gave no rating")
        least = self.rules.quality.minimum
        return Drop("low_quality", f"{quality:.2f}, under {least}") if quality < least else None


class Select(_Annotating, Regroup):
    """Gives each prompt to at most one subset, with a spread over topics."""

    needs: Needs

    def keys(self, batch: Batch) -> pa.Table:
        return selection.keys_of(with_members(batch), self.needs, self.client.seed)

    def combine(self, keys: pa.Table) -> pa.Table:
        encoder = Annotators(self.rules, self.client).encoder
        return selection.select(keys, self.needs, encoder, self.client.seed)


class Pose(Transform):
    """Turns selected prompts into `Candidate`s, in the words that the models will see."""

    subsets: PoolSubsets

    def process(self, batch: Batch) -> Batch:
        candidates = []
        names = batch.table["subset"].to_pylist()
        for prompt, name in zip(arrow.from_table(Prompt, batch.table), names, strict=True):
            candidate = Candidate(**vars(prompt), subset=name or "", posed=prompt.text)
            candidates.append(candidate if prompt.drop else self.subsets[name].pose(candidate))
        return batch.with_table(arrow.to_table(Candidate, candidates))
