"""Reads a data set repository on the Hub."""

import glob
import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from rewardsmith.errors import InputError
from rewardsmith.release import layout
from rewardsmith.schemas.manifest import Manifest

MAIN = "main"
_SECONDS_TO_ANSWER = 60


def digests(content: bytes) -> tuple[str, str]:
    """Returns the SHA-256, by which the Hub knows a large file, and git's id, for any other."""
    blob = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    blob.update(content)
    return hashlib.sha256(content).hexdigest(), blob.hexdigest()


@dataclass(frozen=True)
class Revision:
    commit: str
    files: Mapping[str, str]
    """By name, one of the file's two `digests`."""
    is_public: bool

    def matches(self, name: str, copy: Path) -> bool:
        return copy.is_file() and self.files[name] in digests(copy.read_bytes())

    def shards(self, manifest: Manifest) -> set[str]:
        """Returns the files that this manifest's card would load, whether or not it lists them."""
        starts = tuple(f"{layout.FOLDERS.get(s.config)}/{s.name}-" for s in manifest.splits)
        return {
            name
            for name in self.files
            if name.startswith(starts) and name.endswith(".parquet") and name.count("/") == 1
        }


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
        """Looks up a branch, a tag or a commit. A tag gives its commit, and not the tag object."""
        from huggingface_hub import HfApi

        info = HfApi().dataset_info(
            self.name, revision=revision, files_metadata=True, timeout=_SECONDS_TO_ANSWER
        )
        files = {f.rfilename: f.lfs.sha256 if f.lfs else f.blob_id for f in info.siblings or ()}
        return Revision(info.sha, files, is_public=not info.private)

    def head(self) -> Revision | None:
        """Looks up `main`. Returns None if the repository is absent, or hidden from this token."""
        from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

        try:
            return self.at(MAIN)
        except GatedRepoError:
            raise
        except RepositoryNotFoundError:
            return None

    def download(self, revision: Revision, names: Collection[str]) -> Path:
        """Brings files into the client's cache, and returns the folder that holds them."""
        from huggingface_hub import snapshot_download

        # The client trusts its cache, so a copy that was damaged there is fetched again.
        for is_forced in (False, True):
            folder = snapshot_download(
                self.name,
                repo_type="dataset",
                revision=revision.commit,
                allow_patterns=[glob.escape(name) for name in names],
                force_download=is_forced,
            )
            names = [name for name in names if not revision.matches(name, Path(folder, name))]
            if not names:
                return Path(folder)
            for name in names:
                Path(folder, name).unlink(missing_ok=True)
        raise ConnectionError(f"{min(names)} was damaged on its way here")

    def read(self, revision: Revision, name: str) -> bytes:
        return (self.download(revision, [name]) / name).read_bytes()
