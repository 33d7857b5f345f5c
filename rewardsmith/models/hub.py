"""Finds a model's files, on the Hugging Face Hub or in a folder, and loads it quietly."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from rewardsmith.errors import InputError, RewardsmithError, first_line
from rewardsmith.storage import files, sealed
from rewardsmith.text.hashing import digest

T = TypeVar("T")
FITTED = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "sentence-transformers/LaBSE": "836121a0533e5664b21c7aacc5d22951f2b8b25b",
    "cross-encoder/nli-deberta-v3-small": "fa2804872c3b4bd748f38c0185cc85775361e735",
}
"""The built-in models, at the commits that thresholds and `classifiers.json` were fitted to."""
# The folder that holds this run's commits. As a variable, it reaches the worker processes too.
_COMMITS_FOLDER = "_REWARDSMITH_COMMITS"
_LATEST_RUN = "latest-run.json"
# A tokenizer or an adapter may have a repository to itself.
_MARKERS = ("config.json", "tokenizer.json", "adapter_config.json")
_PLACEHOLDER_TOKENS = 8
_NOT_WEIGHTS = (".md", ".log")
# Only CUDA's allocator has an exception of its own. cuBLAS, MPS and the CPU raise RuntimeError.
_NO_MEMORY = re.compile("out of memory|ALLOC_FAILED|Invalid buffer size|can(no|')t allocate", re.I)
CODE_FAULTS = (ImportError, AttributeError, TypeError, KeyError, NameError)
# Empty but on a cluster's workers, where `follow_driver` fills them.
_commits: dict[str, str] = {}
_copies: Mapping[str, Callable[[], str]] = {}


@contextmanager
def loading(name: str, *, may_run_code: bool = False) -> Iterator[None]:
    """Turns the many ways in which a download or a load fails into one short error."""
    from huggingface_hub.utils import disable_progress_bars
    from huggingface_hub.utils import logging as hub_logging

    disable_progress_bars()
    hub_logging.set_verbosity_error()
    try:
        yield
    except RewardsmithError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise too_large(name) from error
        if may_run_code and isinstance(error, CODE_FAULTS):
            raise unfit_code(name, error) from error
        raise InputError(
            f"Cannot load the model '{name}': {first_line(error)}. Check its name and your "
            "connection, run `hf auth login` if it is gated, or give a local folder."
        ) from error


def is_out_of_memory(error: BaseException) -> bool:
    is_said = isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error)))
    return is_said or type(error).__name__ in ("MemoryError", "OutOfMemoryError")


def too_large(name: str) -> InputError:
    return InputError(
        f"The weights of '{name}' do not fit in memory. Stop other programs that use it, make "
        "more GPUs visible, or put the model on a server. A reward model in float32 takes half "
        "as much with --dtype bfloat16."
    )


def unfit_code(name: str, error: Exception) -> InputError:
    return InputError(
        f"The code of '{name}' does not run with transformers {version('transformers')}: "
        f"{first_line(error, 300)}. Install any package that it lacks, correct the code in a "
        "local copy of the model, or serve the model from an environment that suits it."
    )


def model_file(name: str, filename: str, revision: str | None = None) -> str:
    """Returns the local path of one of a model's files. A copy on disk spares downloading it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with loading(name):
        if os.path.isdir(name):
            return str(Path(name, filename).resolve(strict=True))
        revision = resolve_revision(name, revision)
        cached = try_to_load_from_cache(name, filename, revision=revision)
        if isinstance(cached, str):
            return cached
        return str(hf_hub_download(name, filename, revision=revision))


def remembered(most: int = 8) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Caches a function of a model's name and any revision, while they stand for the same files."""

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        cached = lru_cache(most)(lambda _, *arguments: function(*arguments))

        def call(name: str, *revision: str | None) -> T:
            return cached(_stamp(name) or resolve_revision(name, *revision), name, *revision)

        return wraps(function)(call)

    return decorate


@cache
def _stamp(name: str) -> tuple[object, ...]:
    if not os.path.isdir(name):
        return ()
    names = (file for file in files.visible_files(name) if not file.endswith(_NOT_WEIGHTS))
    found = ((file, os.stat(os.path.join(name, file))) for file in names)
    return tuple((file, about.st_size, about.st_ctime_ns) for file, about in found)


def look_again() -> None:
    """Forgets what folders and branches stood for, so that a retrained model is noticed."""
    _stamp.cache_clear()
    _commit.cache_clear()


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


def resolve_revision(name: str, revision: str | None = None) -> str:
    """Returns the commit of a Hub model, or a digest of the files in a model folder."""
    if os.path.isdir(name):
        return _folder_digest(name, _stamp(name))
    revision = revision or _commits.get(name) or FITTED.get(name)
    if revision and is_commit(revision):
        return revision
    return _commit(name, revision, _commit_url(name, revision))


@cache
def _folder_digest(folder: str, _: object) -> str:
    return files.folder_sha256(folder, except_suffixes=_NOT_WEIGHTS)[:40]


def keep_commits(root: str, *, has_results: bool) -> None:
    """Holds each Hub branch to the commit that `root` has results of, until this command ends.

    Results that were stored with no record of their commits came from the models on disk.
    """
    folder = os.environ[_COMMITS_FOLDER] = files.join(root, "commits-v1")
    marker = files.join(folder, _LATEST_RUN)
    prefers_disk = has_results and not files.exists(marker)
    for name in () if has_results else files.names_in(folder):
        files.remove(files.join(folder, name))
    with suppress(OSError):  # the run says so once it has results to store
        sealed.write(marker, {"prefers_disk": prefers_disk})
    _commit.cache_clear()


def _commit_url(name: str, branch: str | None) -> str | None:
    folder = os.environ.get(_COMMITS_FOLDER)
    return folder and files.join(folder, f"{digest(name, branch)[:24]}.json")


def pin(name: str, branch: str | None, commit: str) -> None:
    """Holds a branch to a commit, in the folder that `keep_commits` has named."""
    if url := _commit_url(name, branch):
        with suppress(OSError):
            sealed.write(url, {"model": name, "commit": commit})


@cache
def _commit(name: str, branch: str | None, url: str | None) -> str:
    if url and (stored := sealed.read(url)):
        return str(stored["commit"])
    run = (url and sealed.read(files.join(files.parent(url), _LATEST_RUN))) or {}
    commit = (run.get("prefers_disk") and _commit_on_disk(name, branch)) or _head(name, branch)
    pin(name, branch, commit)
    return commit


def _head(name: str, branch: str | None) -> str:
    """Returns a branch's commit. The client falls back on its cache if it cannot ask the Hub."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    with loading(name):
        absent = []
        for file in _MARKERS:
            try:
                return Path(hf_hub_download(name, file, revision=branch)).parent.name
            except EntryNotFoundError as error:
                absent.append(error)
        raise absent[0]


def _commit_on_disk(name: str, branch: str | None) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(name, file, revision=branch) for file in _MARKERS)
    with loading(name):
        return next((Path(path).parent.name for path in found if isinstance(path, str)), None)


def resolved(name: str) -> str | None:
    """Returns the commit at which this run has used a model, or would offline, without asking."""
    stored = (url := _commit_url(name, None)) and sealed.read(url)
    return FITTED.get(name) or (stored["commit"] if stored else _commit_on_disk(name, None))


def load(name: str, loader: Callable[..., T], revision: str | None = None, **options: Any) -> T:
    """Calls a `from_pretrained`-style loader, on the files that `resolve_revision` described."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    # Unless it is told, transformers asks on the terminal whether to run a repository's code.
    with loading(name, may_run_code=options.setdefault("trust_remote_code", False)):
        # Named by commit, a file that is on disk is not asked for again.
        commit = None if os.path.isdir(name) else resolve_revision(name, revision)
        loaded = loader(name, revision=commit, **options)
    # Without its files, transformers makes a tokenizer that reads every word as unknown.
    tokenizer: Any = getattr(loaded, "tokenizer", loaded)
    if hasattr(tokenizer, "added_tokens_decoder") and len(tokenizer) <= (
        len(tokenizer.added_tokens_decoder) + _PLACEHOLDER_TOKENS
    ):
        raise InputError(
            f"The model '{name}' lacks its tokenizer's files. Add them to its folder, or run once "
            "without --offline to download them."
        )
    return loaded


def load_tokenizer(name: str, revision: str | None = None, trust_remote_code: bool = False) -> Any:
    from transformers import AutoTokenizer

    loader = AutoTokenizer.from_pretrained
    return load(name, loader, revision, trust_remote_code=trust_remote_code)


def location(model: str) -> str:
    """Returns the Hub name or folder in `hf:NAME_OR_FOLDER`."""
    place = model.removeprefix("hf:")
    return _copies[place]() if place in _copies else os.path.expanduser(place)


def follow_driver(
    is_offline: bool, commits: dict[str, str], copies: Mapping[str, Callable[[], str]]
) -> None:
    """Makes this worker take models at the driver's commits, and its folders from their copies."""
    from huggingface_hub import constants

    global _commits, _copies
    look_again()
    _commits, _copies = commits, copies
    is_set_here = os.environ.get("HF_HUB_OFFLINE", "").upper() in constants.ENV_VARS_TRUE_VALUES
    constants.HF_HUB_OFFLINE = is_offline or is_set_here


def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@contextmanager
def offline(enabled: bool) -> Iterator[None]:
    """Keeps the Hub client off the network, here and in any worker process started meanwhile.

    Every command starts with this, so it is also where a retrained model is noticed.
    """
    from huggingface_hub import constants

    look_again()
    was_offline, usual = constants.HF_HUB_OFFLINE, os.environ.get("HF_HUB_OFFLINE")
    is_outermost = _COMMITS_FOLDER not in os.environ
    if enabled:
        constants.HF_HUB_OFFLINE, os.environ["HF_HUB_OFFLINE"] = True, "1"
    try:
        yield
    finally:
        if enabled:
            constants.HF_HUB_OFFLINE = was_offline
            os.environ.pop("HF_HUB_OFFLINE", None)
            os.environ.update({} if usual is None else {"HF_HUB_OFFLINE": usual})
        if is_outermost:
            os.environ.pop(_COMMITS_FOLDER, None)
