"""Finds the published versions, and checks that a new one's number fits its changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from rewardsmith.errors import InputError
from rewardsmith.release import delta
from rewardsmith.release.content import Part
from rewardsmith.release.delta import Delta
from rewardsmith.release.layout import AUTHORS_TEXT, MANIFEST
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import Bump, Manifest
from rewardsmith.schemas.version_numbers import bumped, covers, is_version, number
from rewardsmith.storage import files


class VersionRefused(InputError):
    def __init__(self, message: str, needed: str) -> None:
        super().__init__(message)
        self.needed = needed


def beside(url: str) -> list[Release]:
    """Opens every version of the benchmark whose release belongs at `url`."""
    folder = files.parent(url)
    places = (files.join(folder, name) for name in files.names_in(folder) if is_version(name))
    return [Release.open(at) for at in places if files.exists(files.join(at, MANIFEST))]


def _number(release: Release) -> tuple[int, ...]:
    return number(release.manifest.version)


def latest(published: Iterable[Release], up_to: str, *, itself: bool) -> Release | None:
    """Returns the highest version below `up_to`, or with `itself` up to and including it."""
    limit = number(up_to)
    numbered = {_number(release): release for release in published}
    earlier = [key for key in numbered if key < limit or (itself and key == limit)]
    return numbered[max(earlier)] if earlier else None


def require_same_split(published: Manifest, dev_share: float) -> None:
    if published.subsets and published.dev_share != dev_share:
        raise InputError(
            f"{published.name} {published.version} has a dev_share of {published.dev_share:g}, and "
            "an item never changes its split. Keep that share, or start a benchmark of another "
            "`name`."
        )


def _statements(manifest: Manifest, authors_text: str) -> dict[str, object]:
    """Returns what the card says on the author's word, so that a new layout is no change."""
    inputs, subsets = manifest.inputs, manifest.subsets
    return {
        "the card's text": authors_text,
        "the licence": manifest.license,
        "the citation": (manifest.authors, manifest.citation),
        "the errata": {erratum.id: erratum.reason for erratum in manifest.errata},
        "the evals": {i.name: sum(f.rows for f in i.files) for i in inputs if i.role == "eval"},
        "the sources' terms": {
            (i.name, i.license, i.credit, i.redistribute) for i in inputs if i.role != "eval"
        },
        "the reviews": {subset.name: subset.review for subset in subsets if subset.review},
        "the waivers": {
            (s.name, b.name, b.waiver) for s in subsets for b in s.baselines if b.waiver
        },
    }


@dataclass(frozen=True)
class Candidate:
    """A release, written or not, as it compares with published ones."""

    manifest: Manifest
    parts: Sequence[Part]
    authors_text: str
    _deltas: dict[str, Delta] = field(default_factory=dict)

    @classmethod
    def of(cls, release: Release) -> Self:
        return cls(release.manifest, release.parts(), release.text(AUTHORS_TEXT))

    def since(self, other: Release) -> Delta:
        digest = other.manifest.content_digest
        if digest == self.manifest.content_digest:
            return Delta()
        if digest not in self._deltas:
            self._deltas[digest] = delta.between(other.parts(), self.parts)
        return self._deltas[digest]

    def restated(self, other: Release) -> list[str]:
        """Names what the two cards state differently."""
        theirs = _statements(other.manifest, other.text(AUTHORS_TEXT))
        ours = _statements(self.manifest, self.authors_text)
        return [name for name in ours if ours[name] != theirs[name]]

    def bump_from(self, other: Release) -> Bump | None:
        return self.since(other).bump or ("patch" if self.restated(other) else None)

    def _change(self, other: Release) -> str:
        found = self.since(other)
        counts = (len(found.added), len(found.removed), len(found.changed))
        verbs = zip(counts, ("added", "removed", "changed"), strict=True)
        rows = ", ".join(f"{count:,} {verb}" for count, verb in verbs if count)
        columns = "its columns" if found.bump else ""
        return f"its rows ({rows})" if rows else columns or " and ".join(self.restated(other))

    def _conflict(self, published: Sequence[Release]) -> str | None:
        version = self.manifest.version
        if same := next((other for other in published if other.manifest.version == version), None):
            taken = f"{version} is published and never changes, and this differs in"
            return f"{taken} {self._change(same)}" if self.bump_from(same) else None
        if before := latest(published, version, itself=False):
            since = before.manifest.version
            if not covers(since, version, bump := self.bump_from(before)):
                return f"This differs from {since} in {self._change(before)}, a {bump} change"
        later = [other for other in published if _number(other) > number(version)]
        if after := min(later, key=_number, default=None):
            bump = delta.between(self.parts, after.parts()).bump
            if not covers(version, after.manifest.version, bump):
                return f"{after.manifest.version} is published, and is a {bump} change from this"
        return None

    def require_fit(self, published: Sequence[Release], remedy: str) -> None:
        """Refuses a version that is taken, or that hides the size of its change."""
        if conflict := self._conflict(published):
            highest = max(published, key=_number)
            needed, bump = highest.manifest.version, self.bump_from(highest)
            needed = bumped(needed, bump) if bump else needed
            raise VersionRefused(f"{conflict}. It needs version {needed}. {remedy}", needed)
