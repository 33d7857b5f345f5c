"""Loads the model that training starts from, and gives it a chat template if it has none."""

import json
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from typing import Any

from rewardsmith.errors import InputError, first_line
from rewardsmith.models import hub
from rewardsmith.models.backends.reward.hf import pinning
from rewardsmith.schemas.training import TrainSettings

# 1e-4 for MiniLM's 384 units, 4e-5 for BERT's 768, and the 3e-6 that is usual for an 8B model.
_RATE, _WIDTH, _POWER, _HIGHEST_RATE = 1e-4, 384, 1.5, 3e-3


@dataclass(frozen=True)
class Base:
    """A model with the head that its kind of training needs."""

    model: Any
    tokenizer: Any
    revision: str | None
    """Its commit, if it is on the Hub."""
    max_tokens: int | None

    def learning_rate(self, settings: TrainSettings) -> float:
        """Returns the default rate, which falls as a model widens."""
        width = getattr(self.model.config.get_text_config(), "hidden_size", _WIDTH)
        factor = (10 if settings.lora else 1) / (10 if settings.kind == "policy" else 1)
        return float(f"{min(_RATE * (_WIDTH / width) ** _POWER * factor, _HIGHEST_RATE):.1e}")


def load(settings: TrainSettings, revision: str) -> Base:
    import torch
    import transformers

    name = hub.location(settings.base)
    tokenizer = hub.load_tokenizer(name, revision)
    config = hub.load(name, transformers.AutoConfig.from_pretrained, revision)
    is_decoder = _is_decoder(config)
    options: dict[str, Any] = {"output_loading_info": True}
    if settings.kind == "classifier":
        auto = transformers.AutoModelForSequenceClassification
        options |= {"num_labels": 1, "problem_type": None, "ignore_mismatched_sizes": True}
    elif is_decoder:
        auto = transformers.AutoModelForCausalLM
    else:
        raise InputError(
            f"'{name}' is no decoder, so it cannot write replies. Give a language model as --base, "
            "or use --kind classifier."
        )
    # Small updates vanish in half precision, which therefore holds only frozen weights.
    options["dtype"] = torch.bfloat16 if settings.lora and has_bfloat16() else torch.float32
    transformers.set_seed(settings.seed)  # for a new head
    model, report = hub.load(name, auto.from_pretrained, revision, **options)
    if settings.kind != "classifier" and report["missing_keys"]:
        raise InputError(f"'{name}' has no weights for writing text. Give a language model.")
    if not is_decoder and not tokenizer.chat_template:
        if not tokenizer.is_fast:
            raise InputError(
                f"'{name}' has only a slow tokenizer. Give it a chat template, in a local copy."
            )
        _read_as_pair(tokenizer)
    elif not tokenizer.eos_token:
        raise InputError(f"The tokenizer of '{name}' names no eos_token. Set one in a local copy.")
    tokenizer.chat_template = tokenizer.chat_template or _template("plain_chat")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    _require_a_reply_shown(name, tokenizer)
    limit = pinning.token_limit(name, settings.max_tokens, tokenizer, [model])
    if settings.kind == "classifier" and limit:
        tokenizer.model_max_length = limit  # so that `eval` cuts a reply where training did
    return Base(model, tokenizer, getattr(config, "_commit_hash", None), limit)


def has_bfloat16() -> bool:
    import torch

    return hub.device() == "cuda" and bool(torch.cuda.is_bf16_supported(including_emulation=False))


def _is_decoder(config: Any) -> bool:
    """BERT and its kin have a causal class too, and are told by their masked one."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    kind = type(config)
    return kind in MODEL_FOR_CAUSAL_LM_MAPPING and kind not in MODEL_FOR_MASKED_LM_MAPPING


def _template(name: str) -> str:
    return (files(__package__) / f"templates/{name}.jinja").read_text(encoding="utf-8")


def _read_as_pair(tokenizer: Any) -> None:
    """Makes a chat come to the same input as the tokenizer's own pair of prompt and reply."""
    pair = tokenizer("a", "b")
    runs = groupby(zip(pair.sequence_ids(), pair.tokens(), strict=True), key=lambda t: t[0])
    parts = [""]
    for text, tokens in runs:
        if text is None:
            parts[-1] = "".join(token for _, token in tokens)
        else:
            parts.append("")
    names = ("before", "between", "after")
    sets = (f"{{%- set {n} = {json.dumps(p)} -%}}\n" for n, p in zip(names, parts, strict=True))
    tokenizer.chat_template = "".join(sets) + _template("text_pair")
    # A template cannot say which text a token is from, so the model is never told.
    inputs = ["input_ids", "attention_mask"]
    tokenizer.model_input_names = tokenizer.init_kwargs["model_input_names"] = inputs


def _require_a_reply_shown(name: str, tokenizer: Any) -> None:
    chat = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]
    try:
        fault = "hello" not in tokenizer.apply_chat_template(chat, tokenize=False) and "no reply"
    except Exception as error:  # a template may raise anything
        fault = f"an error ({first_line(error)})"
    if fault:
        raise InputError(
            f"The chat template of '{name}' gives {fault}. Correct it in a local copy."
        )
