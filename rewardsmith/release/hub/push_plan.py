"""What a push has to change, decided from what the repository holds now. Nothing here writes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from rewardsmith.errors import InputError
from rewardsmith.release.hub.download import manifest_in
from rewardsmith.release.hub.repository import MAIN, Repository, Revision, digests
from rewardsmith.release.layout import CARD, DATA_FILE, MANIFEST
from rewardsmith.release.reader import Release
from rewardsmith.release.versions import Candidate, VersionRefused, require_same_split
from rewardsmith.schemas.manifest import FORMAT_VERSION, Manifest
from rewardsmith.schemas.source import HUB_PREFIX
from rewardsmith.schemas.version_numbers import number
from rewardsmith.storage import files

# What the Hub, or its form for a new repository, puts there before any data.
_FURNITURE = re.compile(r"\.gitattributes|\.gitignore|LICEN[CS]E(\.\w+)?")
_BLANK_CARD = re.compile(rb"\s*(---\s+(license\w*:[^\n]*\s+)*---\s*)?")
_ELSEWHERE = "Push to a new or empty repository."


@dataclass(frozen=True)
class Upload:
    """The files that go up."""

    release: Release

    def content(self, name: str) -> bytes:
        if name == MANIFEST:
            return files.read_bytes(self.release.path(name))
        return self.release.bytes(name)

    @cached_property
    def files(self) -> Mapping[str, tuple[int, tuple[str, str]]]:
        """By name, the size and the digests."""
        names = sorted({*self.release.manifest.files, MANIFEST})
        contents = ((name, self.content(name)) for name in names)
        return {name: (len(content), digests(content)) for name, content in contents}

    def lacking(self, held: Mapping[str, str]) -> dict[str, int]:
        """The sizes of the files that are absent from `held`, or different there."""
        return {n: size for n, (size, known) in self.files.items() if held.get(n) not in known}


@dataclass(frozen=True)
class Plan:
    uploads: Mapping[str, int]
    deletions: tuple[str, ...] = ()
    parent: str | None = None
    """The commit to build on, or to tag if nothing has to change. None with no repository."""
    branch: str = MAIN
    is_new_branch: bool = False
    is_tagged: bool = False
    notes: tuple[str, ...] = ()


def listed(names: Iterable[str]) -> str:
    first, *others = sorted(names)
    return f"{first} and {len(others):,} more" if others else first


def _require_visibility(repository: Repository, head: Revision, public: bool) -> None:
    if head.is_public and not public:
        raise InputError(
            f"{repository.name} is public. Add --public to publish there, or name another "
            "repository."
        )
    if public and not head.is_public:
        raise InputError(
            f"{repository.name} is private, and making it public would publish its whole history. "
            "Do that in its settings on the Hub, or leave out --public."
        )


def _manifest(repository: Repository, revision: Revision) -> Manifest | None:
    if MANIFEST not in revision.files:
        return None
    path = repository.download(revision, MANIFEST)
    stored = files.read_json_or_none(str(path))
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{repository.name} holds a later format of release. Upgrade Rewardsmith.")
    return manifest_in(path)


def _own_manifest(repository: Repository, revision: Revision, ours: Manifest) -> Manifest | None:
    """That of an earlier push of this benchmark, or None for an empty repository."""
    theirs = _manifest(repository, revision)
    if theirs and theirs.name != ours.name:
        raise InputError(
            f"{repository.name} holds the benchmark '{theirs.name}', not '{ours.name}'. "
            f"{_ELSEWHERE}"
        )
    if not theirs:
        foreign = {name for name in revision.files if not _FURNITURE.fullmatch(name)}
        if foreign == {CARD} and _BLANK_CARD.fullmatch(
            repository.download(revision, CARD).read_bytes()
        ):
            return None
        if foreign:
            raise InputError(
                f"{repository.name} holds files that are no release ({listed(foreign)}). "
                f"{_ELSEWHERE}"
            )
    return theirs


def _taken(repository: Repository, version: str, difference: str) -> InputError:
    return InputError(
        f"{repository.name} already has a version {version} with {difference}, and a version never "
        "changes. Raise `version` in the recipe, and build again."
    )


def _already_tagged(repository: Repository, upload: Upload) -> Plan:
    ours = upload.release.manifest
    tagged = repository.at(ours.version)
    theirs = _manifest(repository, tagged)
    if not theirs or theirs.content_digest != ours.content_digest:
        raise _taken(repository, ours.version, "other content")
    differing = set(upload.lacking(tagged.files))
    # A rebuild can store the same rows in other bytes, and its manifest then differs too.
    shards = {name: sha for name, sha in theirs.files.items() if DATA_FILE.fullmatch(name)}
    if all(tagged.files.get(name) == sha for name, sha in shards.items()):
        differing = {n for n in differing - {MANIFEST} if not DATA_FILE.fullmatch(n)}
    if differing:
        raise _taken(repository, ours.version, f"a different {listed(differing)}")
    return Plan({}, parent=tagged.commit, is_tagged=True)


def _changes(
    repository: Repository, upload: Upload, base: Revision, theirs: Manifest | None
) -> tuple[dict[str, int], tuple[str, ...]]:
    ours = upload.release.manifest
    if theirs and theirs.version == ours.version and theirs.content_digest != ours.content_digest:
        # Its push may be between its commit and its tag at this moment.
        raise _taken(repository, ours.version, "other content, though no tag yet")
    replaceable = {MANIFEST, CARD, *(theirs.files if theirs else ()), *base.shards(ours)}
    uploads = upload.lacking(base.files)
    if others := uploads.keys() & base.files.keys() - replaceable:
        raise InputError(
            f"{repository.name} holds {listed(others)}, which no push put there and this one would "
            "overwrite. Move that aside on the Hub first."
        )
    return uploads, tuple(sorted(replaceable & base.files.keys() - upload.files.keys()))


def _tagged_releases(repository: Repository, tags: Iterable[str]) -> list[Release]:
    ours = (tag for tag in sorted(tags) if _manifest(repository, repository.at(tag)))
    return [Release.open(f"{HUB_PREFIX}{repository.name}@{tag}") for tag in ours]


def _require_fit(repository: Repository, release: Release, tags: list[str]) -> None:
    """The Hub may hold versions that were not beside this one when it was built."""
    own = number(release.manifest.version)
    before, after = [t for t in tags if number(t) < own], [t for t in tags if number(t) > own]
    # Across major versions any change is allowed, so their rows need no download.
    near = {tag for tag in (*before[-1:], *after[:1]) if number(tag)[0] == own[0]}
    candidate = Candidate.of(release)
    remedy = f"Set that in the recipe and build again, to fit in with {repository.name}."
    try:
        candidate.require_fit(_tagged_releases(repository, near), remedy)
    except VersionRefused:  # the version that it needs comes after the highest
        candidate.require_fit(_tagged_releases(repository, near | {tags[-1]}), remedy)
        raise


def plan(repository: Repository, upload: Upload, *, public: bool) -> Plan:
    ours, base = upload.release.manifest, repository.head()
    if base is None:
        return Plan(upload.lacking({}))
    _require_visibility(repository, base, public)
    theirs, refs = _own_manifest(repository, base, ours), repository.refs()
    if ours.version in refs.branches:
        raise InputError(
            f"{repository.name} has a branch called {ours.version}, which would be confused with "
            "the tag. Delete that branch, or raise `version` in the recipe."
        )
    if ours.version in refs.versions:
        return _already_tagged(repository, upload)
    if theirs:
        require_same_split(theirs, ours.dev_share)
    _require_fit(repository, upload.release, refs.versions)
    newest = max([ours.version, *refs.versions, *([theirs.version] if theirs else [])], key=number)
    if newest == ours.version:
        return Plan(*_changes(repository, upload, base, theirs), parent=base.commit)
    branch = f"release-{ours.version}"
    if branch in refs.branches:
        base = repository.at(branch)
        theirs = _own_manifest(repository, base, ours)
    return Plan(
        *_changes(repository, upload, base, theirs),
        parent=base.commit,
        branch=branch,
        is_new_branch=branch not in refs.branches,
        notes=(f"{newest} is newer, so {MAIN} stays as it is and this goes on {branch}.",),
    )
