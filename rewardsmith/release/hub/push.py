"""Putting a release on the Hub, as one commit with its version as a tag."""

from collections.abc import Mapping
from dataclasses import dataclass

from rewardsmith.errors import CheckFailed, InputError
from rewardsmith.release import disclosure, licences
from rewardsmith.release.hub.faults import LOG_IN, persisting
from rewardsmith.release.hub.push_plan import Plan, Upload, listed, plan
from rewardsmith.release.hub.repository import Repository
from rewardsmith.release.reader import Place, Release
from rewardsmith.release.verify.checks import verify
from rewardsmith.schemas.source import HUB_PREFIX
from rewardsmith.storage import files


@dataclass(frozen=True)
class Pushed:
    """What a push did, or in a dry run what it would do."""

    repository: str
    tag: str
    commit: str | None
    """The tag's commit. None in a dry run, unless the tag exists."""
    uploaded: Mapping[str, int]
    """Each file's size in bytes. A file that the repository already had is left out."""
    deleted: tuple[str, ...]
    is_new: bool
    """False if this very release already had its tag."""
    warnings: tuple[str, ...]


def _require_whole(release: Release) -> None:
    for name in release.manifest.files:
        if damage := release.damage(name):
            raise CheckFailed(
                f"{release.name} was not pushed: {name} {damage}. Restore it, or rebuild the "
                "release."
            )


def _require_verified(release: Release) -> None:
    """A file that the manifest does not list stays behind, so it is no obstacle."""
    found = verify(release.url).problems
    if faults := [one.message for one in found if one.check != "unlisted files"]:
        raise CheckFailed(
            f"{release.name} was not pushed: {faults[0]} `rewardsmith verify` lists every fault."
        )


class _Writer:
    """Each try starts from what the Hub holds, as a write may have landed with no reply."""

    def __init__(self, repository: Repository, upload: Upload, public: bool) -> None:
        from huggingface_hub import HfApi

        self.repository, self.upload, self.public = repository, upload, public
        self.manifest, self.api = upload.release.manifest, HfApi()
        self.carried_out: Plan | None = None

    def write(self) -> tuple[Plan, str]:
        now = plan(self.repository, self.upload, public=self.public)
        if now.parent is None:
            self.api.create_repo(
                self.repository.name, repo_type="dataset", private=not self.public, exist_ok=True
            )
            # Somebody else may have created it first, with another visibility or other files.
            now = plan(self.repository, self.upload, public=self.public)
        if now.parent is None:
            raise InputError(
                f"{self.repository.name} exists, but this token may not see it. {LOG_IN}"
            )
        if now.is_tagged:
            return self.carried_out or now, now.parent
        has_changes = bool(now.uploads or now.deletions)
        if has_changes or not self.carried_out:
            self.carried_out = now
        commit = self._commit(now) if has_changes else now.parent
        self._tag(commit)
        return self.carried_out, commit

    def _commit(self, now: Plan) -> str:
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete

        name, release = self.repository.name, self.upload.release
        if now.is_new_branch:
            self.api.create_branch(
                name, repo_type="dataset", branch=now.branch, revision=now.parent
            )
        source = release.path if files.is_local(release.url) else self.upload.content
        made = self.api.create_commit(
            name,
            [
                *(CommitOperationAdd(path, source(path)) for path in now.uploads),
                *(CommitOperationDelete(path) for path in now.deletions),
            ],
            repo_type="dataset",
            revision=now.branch,
            parent_commit=now.parent,
            commit_message=f"Release {self.manifest.name} {self.manifest.version}",
            commit_description=f"Content digest: {self.manifest.content_digest}",
        )
        return str(made.oid)

    def _tag(self, commit: str) -> None:
        name, tag = self.repository.name, self.manifest.version
        # A tag is for ever, so the files are read back before it is made.
        held = self.repository.at(commit)
        stray = held.shards(self.manifest) - self.upload.files.keys()
        if wrong := {*self.upload.lacking(held.files), *stray}:
            raise CheckFailed(
                f"{name} did not store {listed(wrong)} as released, so {tag} was not tagged. "
                "Check that no .gitignore there excludes it, and push again."
            )
        self.api.create_tag(name, repo_type="dataset", tag=tag, revision=commit)
        if (found := self.repository.at(tag).commit) != commit:
            raise CheckFailed(
                f"The tag {tag} of {name} reads back as {found[:12]}, not {commit[:12]}. "
                "Look at the repository's history before anybody uses it."
            )


def push(release: Place, repository: str, *, public: bool = False, dry_run: bool = False) -> Pushed:
    """Upload a release to the data set `OWNER/NAME`, and tag it with its version.

    A new repository is private unless `public`, and an existing one must already be as asked.
    Repeating a push is always safe. A dry run makes every check and no write.
    """
    from huggingface_hub import constants, get_token

    target = Repository(repository.removeprefix(HUB_PREFIX))
    opened = Release.open(release)
    tag = opened.manifest.version
    if "-" in tag:
        raise InputError(f"{opened.name} is a trial ({tag}). Build without --limit, and push that.")
    if constants.is_offline_mode():
        raise InputError("A push needs the Hub, and HF_HUB_OFFLINE is set. Unset it.")
    token = get_token()
    if not (token or dry_run):
        raise InputError(f"A push needs a Hub token that may write. {LOG_IN}")
    _require_whole(opened)
    disclosure.require_publishable(opened, token)
    warnings = licences.require_redistributable(opened, public=public)
    _require_verified(opened)
    warnings += disclosure.unscreened_replies(opened, public=public)
    if not token:
        warnings.append(f"With no token, a private repository looks like a new one. {LOG_IN}")

    upload, purpose = Upload(opened), f"push to {target.name}"
    if dry_run:
        done = persisting(lambda: plan(target, upload, public=public), purpose)
        commit = done.parent if done.is_tagged else None
    else:
        done, commit = persisting(_Writer(target, upload, public).write, purpose)
    return Pushed(
        repository=target.name,
        tag=tag,
        commit=commit,
        uploaded=done.uploads,
        deleted=done.deletions,
        is_new=not done.is_tagged,
        warnings=(*warnings, *done.notes),
    )
