"""Makes a local copy of a release that is on the Hub."""

from pathlib import Path

from pydantic import ValidationError

from rewardsmith.errors import InputError
from rewardsmith.release.hub.faults import retry
from rewardsmith.release.hub.repository import MAIN, Repository
from rewardsmith.release.layout import MANIFEST, RECIPE
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.schemas.source import HUB_PREFIX, is_on_hub
from rewardsmith.storage import files


def located(place: str, base: str | None = None) -> str:
    """Returns a release's place in a form that means the same in every process."""
    return place if is_on_hub(place) else files.absolute(place, base)


def is_release(name: str, revision: str) -> bool:
    """Tells whether the data set `OWNER/NAME` is a release, and downloads nothing."""
    found = retry(lambda: Repository(name).at(revision), f"read {HUB_PREFIX}{name}")
    return {MANIFEST, RECIPE} <= found.files.keys()


def readable(place: str) -> str:
    """Returns the URL of a release's files, after a download for `hf:OWNER/NAME[@REVISION]`."""
    if not is_on_hub(place):
        return files.absolute(place)
    from huggingface_hub import constants

    name, _, revision = place.removeprefix(HUB_PREFIX).partition("@")
    repository, revision = Repository(name), revision or MAIN
    if constants.is_offline_mode():
        return str(_cached(repository, revision, place))
    return str(retry(lambda: _download(repository, revision, place), f"download {place}"))


def parse_manifest(content: bytes) -> Manifest | None:
    try:
        return Manifest.model_validate_json(content)
    except ValidationError:
        return None


def _download(repository: Repository, revision: str, place: str) -> Path:
    from huggingface_hub import hf_hub_download

    found = repository.at(revision)
    if MANIFEST not in found.files:
        raise InputError(
            f"{place} is not a release, as it has no {MANIFEST}. "
            "Name a data set that `rewardsmith push` wrote."
        )
    # Only a download by the revision's name lets the cache find that name when offline.
    hf_hub_download(repository.name, MANIFEST, repo_type="dataset", revision=revision)
    names = {MANIFEST}
    # The reader reports a manifest that it cannot use, and a listed file that is missing.
    if manifest := parse_manifest(repository.read(found, MANIFEST)):
        names |= found.files.keys() & manifest.files | found.shards(manifest)
    return repository.download(found, names)


def _cached(repository: Repository, revision: str, place: str) -> Path:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository.name, MANIFEST, repo_type="dataset", revision=revision)
    if isinstance(path, str) and (manifest := parse_manifest(Path(path).read_bytes())):
        folder = Path(path).parent
        if all(
            (folder / name).is_file() and files.sha256(str(folder / name)) == digest
            for name, digest in manifest.files.items()
        ):
            return folder
    raise InputError(
        f"This machine's cache has no whole copy of {place}. Run once without --offline and "
        "HF_HUB_OFFLINE, to download it."
    )
