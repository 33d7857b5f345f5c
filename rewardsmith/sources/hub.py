"""Streams anything that `datasets.load_dataset` loads, so that no stale copy is served."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rewardsmith.errors import InputError, RewardsmithError, first_line
from rewardsmith.schemas.source import HUB_PREFIX, Source
from rewardsmith.storage import files

EVERY_CONFIG = "*"


@contextmanager
def _loading(source: Source) -> Iterator[Any]:
    import datasets

    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    try:
        yield datasets
    except RewardsmithError:
        raise
    except Exception as error:
        remedy = "Check its name, config, split and revision, and your connection."
        if "gated" in str(error).lower():
            remedy = "It is gated: accept its terms on the Hub, then run `hf auth login`."
        raise InputError(f"Cannot load {source.path}: {first_line(error)}. {remedy}") from error


def _name(source: Source) -> str:
    return source.path.removeprefix(HUB_PREFIX)


def local_folder(source: Source) -> str | None:
    """Returns the folder that an `hf:` source names, if it is not on the Hub itself."""
    return _name(source) if source.on_hub and os.path.isdir(_name(source)) else None


def parts(source: Source, base: str | None) -> list[Source]:
    """Returns a source for each config and split that is asked for, pinned to a commit."""
    if os.path.isdir(folder := files.absolute(_name(source), base)):
        source = source.model_copy(update={"path": HUB_PREFIX + folder})
    with _loading(source) as datasets:
        name, revision = _name(source), source.revision
        if not local_folder(source):
            from huggingface_hub import HfApi

            revision = HfApi().dataset_info(name, revision=revision).sha
        configs = [source.config]
        if source.config == EVERY_CONFIG:
            configs = datasets.get_dataset_config_names(name, revision=revision)
        return [
            source.model_copy(update={"config": config, "split": split, "revision": revision})
            for config in configs
            for split in (
                [source.split]
                if source.split
                else datasets.load_dataset(name, config, revision=revision, streaming=True)
            )
        ]


def tables(source: Source) -> Iterator[Any]:
    with _loading(source) as datasets:
        stream = datasets.load_dataset(
            _name(source),
            source.config,
            split=source.split,
            revision=source.revision,
            streaming=True,
        )
        yield from stream.with_format("arrow").iter(batch_size=1000)
