"""Fits a model's weights and its batches into the memory of this machine's devices."""

import gc
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from rewardsmith.errors import InputError
from rewardsmith.models import hub

T = TypeVar("T", bound=Hashable)
R = TypeVar("R")
# The shares of a GPU's free memory that weights may take, alone and when they are spread over
# several. The rest is for batches and the float32 head.
_ALONE, _SPREAD = 0.75, 0.9


def load(
    name: str, auto: Any, revision: str | None, *, copies: int = 1, **options: Any
) -> tuple[Any, dict[str, Any]]:
    """Loads a model onto one device, or over all GPUs if it is too large for the first.

    Args:
        name: A model on the Hub, or a folder.
        auto: The auto class of transformers that loads it.
        revision: Its branch or commit.
        copies: How many models of its size have to fit, as a policy's reference does.
        options: What `from_pretrained` takes.

    Returns:
        The model, and the report of its missing and unexpected tensors.
    """
    where = placement(lambda: copies * _weight_bytes(name, auto, revision, options))
    model, report = hub.load(
        name, auto.from_pretrained, revision, output_loading_info=True, **where, **options
    )
    # What is left over would be read from disk for every batch, which looks like a hang.
    if "max_memory" in where and "disk" in getattr(model, "hf_device_map", {}).values():
        raise hub.too_large(name)
    return model.eval(), report


def placement(weight_bytes: Callable[[], float]) -> dict[str, Any]:
    """Returns the arguments that tell `from_pretrained` where to put weights."""
    import torch

    if hub.device() != "cuda":
        return {"device_map": {"": hub.device()}}
    gpus = range(torch.cuda.device_count())
    if len(gpus) == 1 or weight_bytes() <= _ALONE * torch.cuda.mem_get_info(0)[0]:
        return {"device_map": {"": 0}}
    room = {gpu: int(_SPREAD * torch.cuda.mem_get_info(gpu)[0]) for gpu in gpus}
    return {"device_map": "balanced", "max_memory": room}


def _weight_bytes(name: str, auto: Any, revision: str | None, options: dict[str, Any]) -> int:
    import torch
    from transformers import AutoConfig

    trust = {"trust_remote_code": options.get("trust_remote_code", False)}
    config = hub.load(name, AutoConfig.from_pretrained, revision, **trust)
    dtype = config.dtype if options["dtype"] == "auto" else options["dtype"]
    with hub.loading(name), torch.device("meta"):
        shell = auto.from_config(config, dtype=dtype, **trust)
    return sum(weight.nbytes for weight in shell.parameters())


def release() -> None:
    """Gives back the memory of tensors that nothing refers to."""
    import torch

    gc.collect()
    if hub.device() != "cpu":
        getattr(torch, hub.device()).empty_cache()


def by_length(
    items: Iterable[T],
    length: Callable[[T], int],
    most_tokens: int,
    most_rows: float = math.inf,
    least_fill: float = 0,
) -> list[list[T]]:
    """Groups items of like length, longest first, so that a lack of memory shows at once.

    Args:
        most_tokens: A batch's rows times its padded length. One item may have more.
        least_fill: A row's share of that length. The rest is padding.
    """
    made: list[list[T]] = []
    room = width = 0
    for item in sorted(items, key=length, reverse=True):
        if room < 1 or length(item) < least_fill * width:
            width = length(item)
            room = int(min(most_rows, most_tokens / max(width, 1)))
            made.append([])
        made[-1].append(item)
        room -= 1
    return made


class BatchLimit:
    """The tokens that one model's batches may hold. It halves when a batch runs out of memory."""

    def __init__(self, name: str, remedy: str) -> None:
        self._name, self._remedy, self._tokens = name, remedy, math.inf

    def run(
        self, work: Callable[[list[T]], Iterable[tuple[T, R]]], batch: Sequence[T], width: int
    ) -> Iterator[tuple[T, R]]:
        """Yields each item with its result, from as many calls of `work` as memory demands.

        Args:
            work: Gives each of some items with its result. What it gave before it failed stands.
            batch: Distinct items.
            width: The most tokens that an item has.
        """
        left = dict.fromkeys(batch)
        while left:
            part = list(left)[: max(1, int(min(len(left), self._tokens / width)))]
            try:
                for item, result in work(part):
                    del left[item]
                    yield item, result
                continue
            except Exception as error:
                if not hub.is_out_of_memory(error):
                    raise
                if len(part) == 1:
                    raise InputError(
                        f"'{self._name}' ran out of memory on a single text of up to {width:,} "
                        f"tokens. {self._remedy} Finished work is kept."
                    ) from error
            self._tokens = len(part) // 2 * width
            release()  # only now, since the error's traceback held the batch's tensors
