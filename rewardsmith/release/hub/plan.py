"""Decides what a push has to change, from what the repository holds now. Nothing here writes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from rewardsmith.errors import InputError
from rewardsmith.release.hub.repository import MAIN, Revision, digests, look_up
from rewardsmith.release.layout import CARD, DATA_FILE, MANIFEST
from rewardsmith.release.reader import Release
from rewardsmith.release.verify.rows import examples
from rewardsmith.release.versions import Draft, VersionRefused, is_version, number, require_split
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.source import HUB_PREFIX

# What the Hub, or its form for a new repository, puts there before any data.
_STARTER_FILE = re.compile(r"\.gitattributes|\.gitignore|LICEN[CS]E(\.\w+)?")
_BLANK_CARD = re.compile(rb"\s*(---\s+(license\w*:[^\n]*\s+)*---\s*)?")
_ELSEWHERE = "Push to a new or empty repository."


@dataclass(frozen=True)
class Plan:
    uploads: Mapping[str, int]
    deletions: tuple[str, ...] = ()
    parent: str | None = None
    """The commit to build on, or to tag if nothing has to change. None with no repository."""
    branch: str = MAIN
    is_tagged: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Planner:
    """Compares a release with a repository, and refuses one that does not belong there."""

    release: Release
    repository: str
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

    def plan(self) -> Plan:
        try:
            head = look_up(self.repository, MAIN)
        except GatedRepoError:
            raise
        except RepositoryNotFoundError:  # or it is hidden from this token
            return Plan(self.lacking({}))
        self._require_visibility(head)
        ours, theirs = self.release.manifest, self._earlier_push(head)
        refs = hub.list_repo_refs(self.repository, repo_type="dataset")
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
            require_split(theirs, ours.dev_share)
        self._require_fit(tags)
        newest = max([ours.version, *tags, (theirs or ours).version], key=number)
        if newest == ours.version:
            return self._changes(head, theirs)
        branch = f"release-{ours.version}"
        base = look_up(self.repository, branch) if branch in branches else head
        note = f"{newest} is newer, so {MAIN} stays as it is and this goes on {branch}."
        return replace(self._changes(base, self._earlier_push(base)), branch=branch, notes=(note,))

    def _refusal(self, fact: str) -> InputError:
        return InputError(f"{self.repository} {fact}")

    def _taken(self, difference: str) -> InputError:
        return self._refusal(
            f"already has a version {self.release.version} with {difference}, and a version never "
            "changes. Raise `version` in the recipe, and build again."
        )

    def _require_visibility(self, head: Revision) -> None:
        if head.is_public and not self.public:
            remedy = "Add --public to publish there, or name another repository."
            raise self._refusal(f"is public. {remedy}")
        if self.public and not head.is_public:
            raise self._refusal(
                "is private, and making it public would publish its whole history. Do that in its "
                "settings on the Hub, or leave out --public."
            )

    def _earlier_push(self, revision: Revision) -> Manifest | None:
        """Returns the manifest of this benchmark's last push, or None for an empty repository."""
        name = self.release.manifest.name
        if theirs := revision.manifest():
            if theirs.name == name:
                return theirs
            raise self._refusal(f"holds the benchmark '{theirs.name}', not '{name}'. {_ELSEWHERE}")
        # The client sends a large release in several commits, and may have stopped between them.
        unknown = revision.files.keys() - (self.files.keys() - self.lacking(revision.files))
        others = sorted(file for file in unknown if not _STARTER_FILE.fullmatch(file))
        card = (revision.download([CARD]) / CARD).read_bytes() if others == [CARD] else None
        if others and (card is None or not _BLANK_CARD.fullmatch(card)):
            fact = f"holds files that are no release ({examples(others)})"
            raise self._refusal(f"{fact}. {_ELSEWHERE}")
        return None

    def _already_tagged(self) -> Plan:
        tagged = look_up(self.repository, self.release.version)
        theirs = tagged.manifest()
        if not theirs or theirs.content_digest != self.release.manifest.content_digest:
            raise self._taken("other content")
        differing = set(self.lacking(tagged.files))
        # A rebuild can store the same rows in other bytes, and its manifest then differs too.
        shards = filter(DATA_FILE.fullmatch, theirs.files)
        if all(tagged.files.get(name) == theirs.files[name] for name in shards):
            differing -= {MANIFEST, *filter(DATA_FILE.fullmatch, differing)}
        if differing:
            raise self._taken(f"a different {examples(sorted(differing))}")
        return Plan({}, parent=tagged.commit, is_tagged=True)

    def _changes(self, base: Revision, theirs: Manifest | None) -> Plan:
        """Plans a commit that replaces only what an earlier push wrote, and stray shards."""
        ours, last = self.release.manifest, theirs or self.release.manifest
        if last.version == ours.version and last.content_digest != ours.content_digest:
            # Its push may be between its commit and its tag at this moment.
            raise self._taken("other content, though no tag yet")
        replaceable = {MANIFEST, CARD, *(theirs.files if theirs else ()), *base.shards(ours)}
        uploads = self.lacking(base.files)
        if others := sorted(uploads.keys() & base.files.keys() - replaceable):
            raise self._refusal(
                f"holds {examples(others)}, which no push put there and this one would overwrite. "
                "Move that aside on the Hub first."
            )
        deletions = sorted(replaceable & base.files.keys() - self.files.keys())
        return Plan(uploads, tuple(deletions), base.commit)

    def _releases(self, tags: Iterable[str]) -> list[Release]:
        ours = (tag for tag in sorted(tags) if look_up(self.repository, tag).manifest())
        return [Release.open(f"{HUB_PREFIX}{self.repository}@{tag}") for tag in ours]

    def _require_fit(self, tags: list[str]) -> None:
        """Checks the version against the Hub's, which need not have been beside it when built."""
        ours, draft = number(self.release.version), Draft.of(self.release)
        before = [tag for tag in tags if number(tag) < ours]
        after = [tag for tag in tags if number(tag) > ours]
        # Across major versions any change is allowed, so their rows need no download.
        near = {tag for tag in (*before[-1:], *after[:1]) if number(tag)[0] == ours[0]}
        remedy = f"Set that in the recipe and build again, to fit in with {self.repository}."
        try:
            draft.require_fit(self._releases(near), remedy)
        except VersionRefused:  # the version that it needs comes after the highest
            draft.require_fit(self._releases(near | {tags[-1]}), remedy)
            raise
