"""Decides what a push has to change, from what the repository holds now. Nothing here writes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from rewardsmith.errors import InputError
from rewardsmith.release.hub.download import parse_manifest
from rewardsmith.release.hub.repository import MAIN, Repository, Revision, digests
from rewardsmith.release.layout import CARD, DATA_FILE, MANIFEST, is_later_format
from rewardsmith.release.reader import Release
from rewardsmith.release.versions import Candidate, VersionRefused, require_same_split
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.source import HUB_PREFIX
from rewardsmith.schemas.version_numbers import is_version, number
from rewardsmith.storage import files

# What the Hub, or its form for a new repository, puts there before any data.
_STARTER_FILE = re.compile(r"\.gitattributes|\.gitignore|LICEN[CS]E(\.\w+)?")
_BLANK_CARD = re.compile(rb"\s*(---\s+(license\w*:[^\n]*\s+)*---\s*)?")
_ELSEWHERE = "Push to a new or empty repository."


@dataclass(frozen=True)
class PushPlan:
    uploads: Mapping[str, int]
    deletions: tuple[str, ...] = ()
    parent: str | None = None
    """The commit to build on, or to tag if nothing has to change. None with no repository."""
    branch: str = MAIN
    is_tagged: bool = False
    notes: tuple[str, ...] = ()


def listed(names: Iterable[str]) -> str:
    first, *others = sorted(names)
    return f"{first} and {len(others):,} more" if others else first


@dataclass(frozen=True)
class Planner:
    """Compares a release with a repository, and refuses one that does not belong there."""

    release: Release
    repository: Repository
    public: bool

    @cached_property
    def files(self) -> Mapping[str, tuple[int, tuple[str, str]]]:
        """The files that go up: by name, the size and the digests."""
        names = sorted({*self.release.manifest.files, MANIFEST})
        contents = ((name, self.release.bytes(name)) for name in names)
        return {name: (len(content), digests(content)) for name, content in contents}

    def lacking(self, held: Mapping[str, str]) -> dict[str, int]:
        """Returns the sizes of the files that are absent from `held`, or different there."""
        ours = self.files.items()
        return {name: size for name, (size, known) in ours if held.get(name) not in known}

    def plan(self) -> PushPlan:
        from huggingface_hub import HfApi

        ours, head = self.release.manifest, self.repository.head()
        if head is None:
            return PushPlan(self.lacking({}))
        self._require_visibility(head)
        theirs = self._earlier_push(head)
        refs = HfApi().list_repo_refs(self.repository.name, repo_type="dataset")
        branches = {branch.name for branch in refs.branches}
        tags = sorted(filter(is_version, (tag.name for tag in refs.tags)), key=number)
        if ours.version in branches:
            raise self._refusal(
                f"has a branch called {ours.version}, which would be confused with the tag. "
                "Delete that branch, or raise `version` in the recipe."
            )
        if ours.version in tags:
            return self._already_tagged()
        if theirs:
            require_same_split(theirs, ours.dev_share)
        self._require_fit(tags)
        newest = max([ours.version, *tags, (theirs or ours).version], key=number)
        if newest == ours.version:
            return self._changes(head, theirs)
        branch = f"release-{ours.version}"
        base = self.repository.at(branch) if branch in branches else head
        note = f"{newest} is newer, so {MAIN} stays as it is and this goes on {branch}."
        return replace(self._changes(base, self._earlier_push(base)), branch=branch, notes=(note,))

    def _refusal(self, fact: str) -> InputError:
        return InputError(f"{self.repository.name} {fact}")

    def _taken(self, difference: str) -> InputError:
        return self._refusal(
            f"already has a version {self.release.manifest.version} with {difference}, and a "
            "version never changes. Raise `version` in the recipe, and build again."
        )

    def _require_visibility(self, head: Revision) -> None:
        if head.is_public and not self.public:
            raise self._refusal(
                "is public. Add --public to publish there, or name another repository."
            )
        if self.public and not head.is_public:
            raise self._refusal(
                "is private, and making it public would publish its whole history. Do that in its "
                "settings on the Hub, or leave out --public."
            )

    def _manifest(self, revision: Revision) -> Manifest | None:
        if MANIFEST not in revision.files:
            return None
        path = self.repository.download(revision, [MANIFEST]) / MANIFEST
        if is_later_format(files.read_json_or_none(str(path))):
            raise self._refusal("holds a later format of release. Upgrade Rewardsmith.")
        return parse_manifest(path.read_bytes())

    def _earlier_push(self, revision: Revision) -> Manifest | None:
        """Returns the manifest of this benchmark's last push, or None for an empty repository."""
        name = self.release.manifest.name
        if theirs := self._manifest(revision):
            if theirs.name == name:
                return theirs
            raise self._refusal(f"holds the benchmark '{theirs.name}', not '{name}'. {_ELSEWHERE}")
        # The client sends a large release in several commits, and may have stopped between them.
        arrived = self.files.keys() - self.lacking(revision.files)
        foreign = {
            path for path in revision.files.keys() - arrived if not _STARTER_FILE.fullmatch(path)
        }
        if foreign == {CARD} and _BLANK_CARD.fullmatch(self.repository.read(revision, CARD)):
            return None
        if foreign:
            raise self._refusal(
                f"holds files that are no release ({listed(foreign)}). {_ELSEWHERE}"
            )
        return None

    def _already_tagged(self) -> PushPlan:
        tagged = self.repository.at(self.release.manifest.version)
        theirs = self._manifest(tagged)
        if not theirs or theirs.content_digest != self.release.manifest.content_digest:
            raise self._taken("other content")
        differing = set(self.lacking(tagged.files))
        # A rebuild can store the same rows in other bytes, and its manifest then differs too.
        shards = filter(DATA_FILE.fullmatch, theirs.files)
        if all(tagged.files.get(name) == theirs.files[name] for name in shards):
            differing -= {MANIFEST, *filter(DATA_FILE.fullmatch, differing)}
        if differing:
            raise self._taken(f"a different {listed(differing)}")
        return PushPlan({}, parent=tagged.commit, is_tagged=True)

    def _changes(self, base: Revision, theirs: Manifest | None) -> PushPlan:
        """Plans a commit that replaces only what an earlier push wrote, and stray shards."""
        ours = self.release.manifest
        if (
            theirs
            and theirs.version == ours.version
            and theirs.content_digest != ours.content_digest
        ):
            # Its push may be between its commit and its tag at this moment.
            raise self._taken("other content, though no tag yet")
        replaceable = {MANIFEST, CARD, *(theirs.files if theirs else ()), *base.shards(ours)}
        uploads = self.lacking(base.files)
        if others := uploads.keys() & base.files.keys() - replaceable:
            raise self._refusal(
                f"holds {listed(others)}, which no push put there and this one would overwrite. "
                "Move that aside on the Hub first."
            )
        deletions = sorted(replaceable & base.files.keys() - self.files.keys())
        return PushPlan(uploads, tuple(deletions), base.commit)

    def _releases(self, tags: Iterable[str]) -> list[Release]:
        ours = (tag for tag in sorted(tags) if self._manifest(self.repository.at(tag)))
        return [Release.open(f"{HUB_PREFIX}{self.repository.name}@{tag}") for tag in ours]

    def _require_fit(self, tags: list[str]) -> None:
        """Checks the version against the Hub's, which need not have been beside it when built."""
        ours = number(self.release.manifest.version)
        before = [tag for tag in tags if number(tag) < ours]
        after = [tag for tag in tags if number(tag) > ours]
        # Across major versions any change is allowed, so their rows need no download.
        near = {tag for tag in (*before[-1:], *after[:1]) if number(tag)[0] == ours[0]}
        candidate = Candidate.of(self.release)
        remedy = f"Set that in the recipe and build again, to fit in with {self.repository.name}."
        try:
            candidate.require_fit(self._releases(near), remedy)
        except VersionRefused:  # the version that it needs comes after the highest
            candidate.require_fit(self._releases(near | {tags[-1]}), remedy)
            raise
