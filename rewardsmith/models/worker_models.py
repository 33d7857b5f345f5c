"""Makes workers on other machines load the same models as the driver."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from rewardsmith.models import hub
from rewardsmith.schemas.models import is_remote
from rewardsmith.storage import files, sealed

_CONTENTS = ".contents.json"
_FETCHING = threading.Lock()


@dataclass(frozen=True)
class WorkerModels:
    offline: bool
    commits: tuple[tuple[str, str], ...]
    """Hub models, each with the commit that the driver has."""
    folders: tuple[tuple[str, str, str | None], ...]
    """The driver's model folders, each with its digest and the URL of any copy."""


def pack(models: Iterable[str], store: str) -> WorkerModels:
    """Describes the driver's models, and copies their folders to `store` unless it is local."""
    from huggingface_hub import constants

    hub.look_again()
    commits, folders = [], []
    for model in sorted({model for model in models if not is_remote(model)}):
        place = hub.location(model)
        if os.path.isdir(place):
            content = hub.resolve_revision(place)
            url = None if files.is_local(store) else _stored(place, files.join(store, content))
            folders.append((model.removeprefix("hf:"), content, url))
        elif commit := hub.resolved(place):
            commits.append((place, commit))
    return WorkerModels(constants.HF_HUB_OFFLINE, tuple(commits), tuple(folders))


def unpack(models: WorkerModels) -> None:
    """Makes this worker use the driver's models, whatever it has loaded before."""
    copies = {place: partial(_fetched, url) for place, _, url in models.folders if url}
    hub.follow_driver(models.offline, dict(models.commits), copies)


def _stored(folder: str, store: str) -> str:
    """Copies a folder to the store, under its own name, which is part of its vectors' address."""
    url = files.join(store, files.basename(files.absolute(folder)))
    if not sealed.read(files.join(url, _CONTENTS)):
        names = files.visible_files(folder)
        for name in names:
            files.copy(files.join(folder, name), files.join(url, name))
        sealed.write(files.join(url, _CONTENTS), {"files": names})
    return url


def _fetched(url: str) -> str:
    """Returns this machine's copy of a stored folder."""
    folder = files.join(files.user_cache(), "models", *url.split("/")[-2:])
    with _FETCHING:
        try:
            if not os.path.isdir(folder):
                with files.draft_of(folder) as draft:
                    for name in files.read_json(files.join(url, _CONTENTS))["files"]:
                        files.copy(files.join(url, name), files.join(draft, name))
        except OSError:
            if not os.path.isdir(folder):  # or else another process on this machine was first
                raise
    return folder
