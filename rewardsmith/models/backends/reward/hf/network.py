"""The reward models that run in process: sequence classifiers and implicit DPO rewards."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

from rewardsmith.errors import InputError, first_line
from rewardsmith.models import devices, hub
from rewardsmith.models.backends.reward.hf import layouts, prefixes, weights
from rewardsmith.models.backends.reward.hf.text import Tokens
from rewardsmith.schemas.rewards import PinnedReward

# Rows times their padded length. A CPU slows down once a batch outgrows its caches.
_BATCH_TOKENS = {"cpu": 1024, "mps": 8192, "cuda": 32_768}
_LEAST_FILL = 0.8  # a row's share of its batch's width; the rest is padding
_PROBE_TOKENS = 16
# Relative to the score, or to 1. Half types get eight times their own step, for rounding alone.
_TOLERANCE = {"float32": 1e-4, "float16": 2**-7, "bfloat16": 2**-4}
_networks: dict[str, "Network"] = {}


def batches(inputs: Iterable[Tokens], most_rows: int) -> list[list[Tokens]]:
    """Groups inputs of like length, in the same way whatever their order."""
    most_tokens, ordered = _BATCH_TOKENS[hub.device()], sorted(inputs)
    return devices.by_length(ordered, lambda row: len(row.ids), most_tokens, most_rows, _LEAST_FILL)


class Network:
    """Scores batches of tokens, for one thread at a time."""

    def __init__(self, pinned: PinnedReward) -> None:
        spec = pinned.spec
        self._name, self._label = pinned.name, int(spec.label or 0)
        self._tolerance = _TOLERANCE[str(spec.dtype)]
        self._model, layout = weights.load(pinned, spec.model, pinned.revision)
        self._outputs, self._has_own_code = len(layout.labels), layout.has_own_code
        self._reference = (
            spec.reference and weights.load(pinned, spec.reference, pinned.reference_revision)[0]
        )
        half = ", use --dtype bfloat16" if spec.dtype == "float32" else ""
        self._limit = devices.BatchLimit(self._name, f"Lower --max-tokens{half}, or free memory.")
        self._padding_faults: dict[Tokens, str | None] = {}
        # A GPU gains more from batches, and half precision would round differently in pieces.
        self._may_resume = (
            bool(self._reference) and spec.dtype == "float32" and hub.device() == "cpu"
        )
        self._readers: list[prefixes.Reader] = []

    def related(self, inputs: Iterable[Tokens]) -> list[Tokens]:
        """Returns the inputs that are faster to score one by one, in this order, with `resumed`."""
        found = prefixes.related(inputs) if self._may_resume else []
        if found and not self._readers:
            self._may_resume = self._resumes_rightly(found[0].ids[:_PROBE_TOKENS])
        return found if self._may_resume else []

    def _resumes_rightly(self, ids: tuple[int, ...]) -> bool:
        """Sets up the readers, and tries them on a text that starts like the one before it."""
        models, half = (self._model, self._reference), len(ids) // 2
        first, second = Tokens(ids[:half] * 2, reply_start=1), Tokens(ids, reply_start=1)
        try:
            if not all(map(prefixes.can_resume, models)):
                return False
            self._readers = [*map(prefixes.Reader, models)]
            _, resumed = self._scores([first, second], resumed=True)
        except Exception:  # a model with its own code may take no cache, or fail on it in any way
            return False
        ((_, whole),) = self.scores([second])
        return abs(whole - resumed) <= self._tolerance * max(1, abs(whole))

    def padding_fault(self, short: Tokens, long: Tokens) -> str | None:
        """Says what goes wrong when `short` is padded to go with `long`, if anything does."""
        if short not in self._padding_faults:
            ((_, alone),), fault = self.scores([short]), None
            try:
                batched = self._scores([long, short])[1]
                if abs(alone - batched) > self._tolerance * max(1, abs(alone)):
                    fault = f"a reply scored {alone:.6g} alone and {batched:.6g} in a batch."
            except InputError as error:
                fault = f"a batch failed. {error}"
            except (RuntimeError, MemoryError):
                fault = "two short ones ran out of memory."
            self._padding_faults[short] = fault
        return self._padding_faults[short]

    def scores(
        self, batch: Sequence[Tokens], *, resumed: bool = False
    ) -> Iterator[tuple[Tokens, float]]:
        """Yields each input with its score. A batch that runs out of memory is halved."""

        def score(part: list[Tokens]) -> Iterable[tuple[Tokens, float]]:
            return zip(part, self._scores(part, resumed=resumed), strict=True)

        return self._limit.run(score, batch, len(batch[0].ids))

    def _scores(self, batch: Sequence[Tokens], *, resumed: bool = False) -> list[float]:
        import torch

        size = f"{len(batch)} × {len(batch[0].ids)} tokens"
        try:
            with torch.inference_mode():
                scorer = self._implied if self._reference else self._classified
                values = [*map(self._resumed, batch)] if resumed else scorer(batch)
        except Exception as error:  # a model's own code may raise anything
            if isinstance(error, InputError) or hub.is_out_of_memory(error):
                raise
            if self._has_own_code and isinstance(error, hub.CODE_FAULTS):
                raise hub.unfit_code(self._name, error) from error
            raise InputError(
                f"'{self._name}' fails on {size}: {first_line(error)}. Try --batch-size 1 or a "
                "lower --max-tokens."
            ) from error
        if not all(map(math.isfinite, values)):
            raise InputError(
                f"'{self._name}' gave a score that is NaN or infinite. Check its weights, and use "
                "--dtype float32 or bfloat16 in place of float16."
            )
        return values

    def _classified(self, batch: Sequence[Tokens]) -> list[float]:
        model = self._model
        with _pad_id(model.config.get_text_config(), batch) as pad:
            given = {
                "input_ids": _padded(model, [row.ids for row in batch], pad),
                "attention_mask": _padded(model, [(1,) * len(row.ids) for row in batch], 0),
            }
            if batch[0].segments:
                given["token_type_ids"] = _padded(model, [row.segments for row in batch], 0)
            logits = _score_in(model(**given))
        outputs = None if logits is None else logits.reshape(len(batch), -1)
        if outputs is None or outputs.shape[1] != self._outputs:
            given_count = "no score" if outputs is None else f"{outputs.shape[1]} numbers"
            raise InputError(
                f"'{self._name}' gives {given_count} for a reply, where {self._outputs} should "
                f"be. It may score each token, or have no reward head. {layouts.USE_A_FUNCTION}"
            )
        return list(outputs[:, self._label].float().tolist())

    def _implied(self, batch: Sequence[Tokens]) -> list[float]:
        policy, reference = (_log_probabilities(m, batch) for m in (self._model, self._reference))
        return [ours - theirs for ours, theirs in zip(policy, reference, strict=True)]

    def _resumed(self, row: Tokens) -> float:
        policy, reference = (reader.log_probability(row) for reader in self._readers)
        return policy - reference


def _score_in(output: Any) -> Any:
    """Finds the scores in a model's output: `logits`, `score`, or a tensor, maybe in a tuple."""
    import torch

    if isinstance(output, dict):
        found = [output.get("logits"), output.get("score")]
    elif isinstance(output, tuple | list):
        found = [part for part in output if part is not None][:1]
    else:
        found = [getattr(output, "logits", output)]
    return next(filter(torch.is_tensor, found), None)


@contextmanager
def _pad_id(config: Any, batch: Sequence[Tokens]) -> Iterator[int]:
    """Yields the id to pad with, and gives the config one meanwhile if it has none.

    A decoder's head reads the last token that is not the config's pad, whatever the mask says.
    A model without one reads its very last token, and still does with an id that no row holds.
    """
    usual = getattr(config, "pad_token_id", None)
    if usual is None or not 0 <= usual < getattr(config, "vocab_size", math.inf):
        used = {token for row in batch for token in row.ids}
        config.pad_token_id = next(token for token in count() if token not in used)
    try:
        yield config.pad_token_id
    finally:
        config.pad_token_id = usual


def _padded(model: Any, rows: list[tuple[int, ...]], pad: int) -> Any:
    """Pads on the right, so that every token keeps the position that it has alone."""
    import torch

    width = max(map(len, rows))
    return torch.tensor([row + (pad,) * (width - len(row)) for row in rows], device=model.device)


def _log_probabilities(model: Any, batch: Sequence[Tokens]) -> list[float]:
    """Returns each reply's log-probability, with few tokens' logits in memory at a time."""
    import torch

    head = model.get_output_embeddings()
    # No token looks ahead to the padding, so there is no mask, which would be the width squared.
    ids = _padded(model, [row.ids for row in batch], 0)
    with _head_reading(head) as held:
        first = model(input_ids=ids, use_cache=False).logits
    states = held[0]
    is_plain = torch.equal(first.float(), head(states[:, :1]).float().to(first.device))
    step, sums = max(prefixes.LOGITS_AT_ONCE // first.shape[-1], 1), []
    for at, row in enumerate(batch):
        total = 0.0
        for start in range(row.reply_start, len(row.ids), step):
            end = min(start + step, len(row.ids))
            before = states[at : at + 1, start - 1 : end - 1]
            if is_plain:
                logits = head(before)
            else:  # Gemma caps its logits and Cohere scales them, in code that only `forward` has
                with _head_reading(head, before):
                    logits = model(input_ids=ids[:1, :1], use_cache=False).logits
            wanted = ids[at, start:end, None].to(logits.device)  # the head may be on another GPU
            chosen = logits[0].float().log_softmax(-1).gather(1, wanted)
            total += float(chosen.cpu().double().sum())  # MPS has no float64
        sums.append(total)
    return sums


@contextmanager
def _head_reading(head: Any, states: Any = None) -> Iterator[list[Any]]:
    """Holds back what a model sends to its head, which reads `states` or else one position."""
    held = []

    def swap(_: Any, sent: tuple[Any, ...]) -> Any:
        held.append(sent[0])
        return sent[0][:, :1] if states is None else states

    with head.register_forward_pre_hook(swap):
        yield held


def loaded(pinned: PinnedReward) -> Network:
    """Returns the model, and first frees any other. A process holds one at a time."""
    if pinned.network not in _networks:
        free()
        _networks[pinned.network] = Network(pinned)
    return _networks[pinned.network]


def free() -> None:
    if _networks:
        _networks.clear()
        devices.release()
