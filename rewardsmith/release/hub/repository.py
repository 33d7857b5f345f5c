"""Reading a data set repository on the Hub."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rewardsmith.errors import InputError
from rewardsmith.release import splits
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.version_numbers import is_version, number

MAIN = "main"
_SECONDS_TO_ANSWER = 60


def digests(content: bytes) -> tuple[str, str]:
    """The Hub knows a large file by its SHA-256, and any other by git's id for it."""
    blob = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    blob.update(content)
    return hashlib.sha256(content).hexdigest(), blob.hexdigest()


@dataclass(frozen=True)
class Revision:
    commit: str
    files: Mapping[str, str]
    """By name, one of the file's two `digests`."""
    is_public: bool

    def shards(self, manifest: Manifest) -> set[str]:
        """The files that this manifest's card would load, whether or not it lists them."""
        starts = tuple(f"{splits.FOLDERS.get(s.config)}/{s.name}-" for s in manifest.splits)
        return {
            name
            for name in self.files
            if name.startswith(starts) and name.endswith(".parquet") and name.count("/") == 1
        }


@dataclass(frozen=True)
class Refs:
    branches: list[str]
    versions: list[str]
    """The tags that are versions, oldest first."""


@dataclass(frozen=True)
class Repository:
    name: str

    def __post_init__(self) -> None:
        from huggingface_hub.utils import validate_repo_id

        try:
            validate_repo_id(self.name)
            is_valid = self.name.count("/") == 1
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError(
                f"'{self.name}' is not a repository's name. Write OWNER/NAME, such as "
                "my-lab/my-benchmark, in letters, digits and single '-', '_' or '.'."
            )

    def at(self, revision: str) -> Revision:
        """A tag is resolved here, because `refs` can give the id of the tag object instead."""
        from huggingface_hub import HfApi

        info = HfApi().dataset_info(
            self.name, revision=revision, files_metadata=True, timeout=_SECONDS_TO_ANSWER
        )
        files = {f.rfilename: f.lfs.sha256 if f.lfs else f.blob_id for f in info.siblings or ()}
        return Revision(info.sha, files, is_public=not info.private)

    def head(self) -> Revision | None:
        """None if the repository does not exist, or is hidden from this token."""
        from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

        try:
            return self.at(MAIN)
        except GatedRepoError:
            raise
        except RepositoryNotFoundError:
            return None

    def refs(self) -> Refs:
        from huggingface_hub import HfApi

        refs = HfApi().list_repo_refs(self.name, repo_type="dataset")
        versions = (tag.name for tag in refs.tags if is_version(tag.name))
        return Refs([branch.name for branch in refs.branches], sorted(versions, key=number))

    def download(self, revision: Revision, name: str) -> Path:
        """The client trusts its cache, so a copy that was damaged there is replaced here."""
        from huggingface_hub import hf_hub_download

        get = partial(
            hf_hub_download, self.name, name, repo_type="dataset", revision=revision.commit
        )
        for is_forced in (False, True):
            path = Path(get(force_download=is_forced))
            if revision.files[name] in digests(path.read_bytes()):
                return path
            os.remove(path)
        raise ConnectionError(f"{name} was damaged on its way here")
