"""Uploads a release to the Hub, and tags it with its version."""

import glob
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rewardsmith.errors import CheckFailed, InputError
from rewardsmith.release import disclosure, licences
from rewardsmith.release.hub.faults import LOG_IN, retry
from rewardsmith.release.hub.push_plan import Planner, PushPlan, listed
from rewardsmith.release.hub.repository import MAIN, Repository
from rewardsmith.release.reader import Place, Release
from rewardsmith.release.verify.checks import verify
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.source import HUB_PREFIX


@dataclass(frozen=True, repr=False)
class Pushed(Displayed):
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

    def _headline(self) -> str:
        state = f"commit {self.commit[:12]}" if self.commit else "a dry run"
        return f"{self.tag} of {self.repository}, {state}{'' if self.is_new else ', already there'}"

    def _tables(self) -> Iterator[DisplayTable]:
        yield DisplayTable("Uploads", ("file", "bytes"), self.uploaded.items())
        yield DisplayTable("Deletions", ("file",), ([name] for name in self.deleted))
        yield DisplayTable("Warnings", ("warning",), ([text] for text in self.warnings))


def _check(release: Release, token: str | None, public: bool) -> list[str]:
    """Refuses a release that may not leave the machine, and returns warnings for one that may."""
    refused = f"{release.name} was not pushed"
    if damage := release.first_damage():
        raise CheckFailed(f"{refused}: {damage}. Restore it, or rebuild the release.")
    disclosure.require_publishable(release, token)
    warnings = licences.require_redistributable(release, public=public)
    for problem in verify(release.url).problems:
        if problem.check != "unlisted files":  # those stay behind
            raise CheckFailed(
                f"{refused}: {problem.message} `rewardsmith verify` lists every fault."
            )
    return warnings + disclosure.unscreened_replies(release, public=public)


class _Writer:
    """Carries out a push. Each try plans afresh, as a write may have landed with no reply."""

    def __init__(self, planner: Planner) -> None:
        from huggingface_hub import HfApi

        self.planner, self.api = planner, HfApi()
        self.name, self.manifest = planner.repository.name, planner.release.manifest
        self.carried_out: PushPlan | None = None

    def write(self) -> tuple[PushPlan, str]:
        """Returns what was done, and the tagged commit."""
        plan = self.planner.plan()
        if plan.parent is None:
            private = not self.planner.public
            self.api.create_repo(self.name, repo_type="dataset", private=private, exist_ok=True)
            # Somebody else may have created it first, with another visibility or other files.
            plan = self.planner.plan()
        if plan.parent is None:
            raise InputError(f"{self.name} exists, but this token may not see it. {LOG_IN}")
        commit = plan.parent
        if plan.uploads or plan.deletions:
            self.carried_out = plan
            commit = self._upload(plan)
        self.carried_out = self.carried_out or plan
        if not plan.is_tagged:
            self._tag(commit)
        return self.carried_out, commit

    def _upload(self, plan: PushPlan) -> str:
        if plan.branch != MAIN:
            self.api.create_branch(
                self.name,
                repo_type="dataset",
                branch=plan.branch,
                revision=plan.parent,
                exist_ok=True,
            )
        # The client sees only checked copies, so no other file of the folder can leave.
        with tempfile.TemporaryDirectory() as folder:
            self.planner.release.copy(folder, plan.uploads)
            commit = self.api.upload_folder(
                repo_id=self.name,
                repo_type="dataset",
                folder_path=folder,
                delete_patterns=[glob.escape(name) for name in plan.deletions] or None,
                revision=plan.branch,
                parent_commit=plan.parent,
                commit_message=f"Release {self.manifest.name} {self.manifest.version}",
                commit_description=f"Content digest: {self.manifest.content_digest}",
            )
        return str(commit.oid)

    def _tag(self, commit: str) -> None:
        repository, tag = self.planner.repository, self.manifest.version
        # A tag is for ever, so the files are read back before it is made.
        held = repository.at(commit)
        stray = held.shards(self.manifest) - self.planner.files.keys()
        if wrong := {*self.planner.lacking(held.files), *stray}:
            raise CheckFailed(
                f"{self.name} did not store {listed(wrong)} as released, so {tag} was not tagged. "
                "Check that no .gitignore there excludes it, and push again."
            )
        self.api.create_tag(self.name, repo_type="dataset", tag=tag, revision=commit)
        if (found := repository.at(tag).commit) != commit:
            raise CheckFailed(
                f"The tag {tag} of {self.name} reads back as {found[:12]}, not {commit[:12]}. "
                "Look at the repository's history before anybody uses it."
            )


def push(release: Place, repository: str, *, public: bool = False, dry_run: bool = False) -> Pushed:
    """Uploads a release to the data set `OWNER/NAME`, and tags it with its version.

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
    warnings = _check(opened, token, public)
    if not token:
        warnings.append(f"With no token, a private repository looks like a new one. {LOG_IN}")

    planner, purpose = Planner(opened, target, public), f"push to {target.name}"
    if dry_run:
        done = retry(planner.plan, purpose)
        commit = done.parent if done.is_tagged else None
    else:
        done, commit = retry(_Writer(planner).write, purpose)
    return Pushed(
        repository=target.name,
        tag=tag,
        commit=commit,
        uploaded=done.uploads,
        deleted=done.deletions,
        is_new=not done.is_tagged,
        warnings=(*warnings, *done.notes),
    )
