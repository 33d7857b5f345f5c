"""Settles what a reward model's spec leaves open, from its config and tokenizer alone."""

import os
from importlib.metadata import version
from typing import Any

from rewardsmith.errors import InputError, choices, first_line
from rewardsmith.models import hub
from rewardsmith.models.backends.reward.hf.text import Formatter
from rewardsmith.schemas.models import public_name
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec
from rewardsmith.storage import files

_LIBRARIES = ("tokenizers", "torch", "transformers")
_LANGUAGE_MODELS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_NO_LIMIT = 10**9  # a tokenizer with no limit gives 1e30


def pinned(spec: RewardSpec, reference_revision: str | None = None) -> PinnedReward:
    name = spec.name
    model, reference = _absolute(spec.model), spec.reference and _absolute(spec.reference)
    if spec.revision and os.path.isdir(hub.location(model)):
        raise InputError(
            f"--revision is for the Hub or a server, not the folder {name}. Remove it."
        )
    revision = revision_of(model, spec.revision)
    shells = [_shell(spec, model, revision)]
    tokenizer = hub.load_tokenizer(hub.location(model), revision, spec.trust_remote_code)
    reference_revision = revision_of(reference, reference_revision) if reference else None
    if reference:
        if reference_revision == revision:
            raise InputError(
                f"'{name}' is its own reference, so every reward would be 0. Give --reference the "
                "model that it was trained from."
            )
        shells.append(_shell(spec, reference, reference_revision))
        theirs = hub.load_tokenizer(
            hub.location(reference), reference_revision, spec.trust_remote_code
        )
        _check_vocabularies(spec, tokenizer, theirs)
    config = shells[0].config
    resolved = {
        "model": model,
        "reference": reference,
        "text_format": _text_format(spec, tokenizer),
        "label": None if reference else _label(spec, config),
        "max_tokens": _token_limit(spec, tokenizer, shells),
        "dtype": spec.dtype or _dtype(config),
    }
    spec = spec.model_copy(update=resolved)
    attentions = {_attention(shell.config) for shell in shells}
    return PinnedReward(
        spec=spec,
        kind="implicit" if reference else "classifier",
        name=f"{name} against {public_name(reference)}" if reference else name,
        revision=revision,
        reference_revision=reference_revision,
        attention=attentions.pop() if len(attentions) == 1 else "eager",
        # Without the build's tag, such as +cpu, since the device is no part of a score either.
        versions={library: version(library).partition("+")[0] for library in _LIBRARIES},
        notes=_notes(spec, config, _probe(spec, tokenizer, shells)),
    )


def _absolute(model: str) -> str:
    place = hub.location(model)
    if os.path.isdir(place):
        return f"hf:{files.absolute(place)}"
    if place.startswith(("/", ".")):
        raise InputError(f"There is no model folder {place}. Check the path.")
    return model


def revision_of(model: str, revision: str | None = None) -> str:
    hub.look_again()
    return hub.resolve_revision(hub.location(model), revision)


def auto_class(spec: RewardSpec) -> Any:
    from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

    return AutoModelForCausalLM if spec.reference else AutoModelForSequenceClassification


def no_head(spec: RewardSpec, model: str, evidence: str) -> InputError:
    if spec.reference:
        return InputError(
            f"'{public_name(model)}' is not a trained causal language model ({evidence}). With "
            "--reference, both models have to be. For a classifier, leave --reference out."
        )
    return InputError(
        f"'{public_name(model)}' has no trained reward head ({evidence}). Use a fine-tuned "
        "sequence classifier, or add --reference to score a policy by its implicit reward."
    )


def _shell(spec: RewardSpec, model: str, revision: str | None) -> Any:
    """Returns the model without weights, which tells its attention and its window."""
    import torch
    import transformers

    place, auto, trust = hub.location(model), auto_class(spec), spec.trust_remote_code
    with hub.loading(place):
        stored = files.read_json(hub.model_file(place, "config.json", revision))
        classes, auto_map = stored.get("architectures") or [], stored.get("auto_map") or {}
    is_custom = bool(auto_map) and not set(classes) & set(dir(transformers))
    # The built-in class of the same family might load, and leave out the layers that differ.
    if is_custom and not trust:
        raise InputError(
            f"'{public_name(model)}' runs code from its own repository. Read that code, then add "
            "--trust-remote-code."
        )
    endings = _LANGUAGE_MODELS if spec.reference else "ForSequenceClassification"
    fits = not classes or any(name.endswith(endings) for name in classes)
    fits |= is_custom and auto.__name__ in auto_map
    if not fits or (spec.reference and stored.get("is_encoder_decoder")):
        raise no_head(spec, model, f"it was saved as {', '.join(classes) or 'an encoder-decoder'}")
    loader = transformers.AutoConfig.from_pretrained
    config = hub.load(place, loader, revision, trust_remote_code=trust)
    saved_as = config.dtype
    with hub.loading(place), torch.device("meta"):
        shell = auto.from_config(config, trust_remote_code=trust)
    shell.config.dtype = saved_as
    return shell


def _check_vocabularies(spec: RewardSpec, ours: Any, theirs: Any) -> None:
    """Refuses two vocabularies that differ in more than the added tokens, which tuning changes."""
    added = ours.added_tokens_decoder.keys() | theirs.added_tokens_decoder.keys()
    policy, reference = (
        {token: at for token, at in tokenizer.get_vocab().items() if at not in added}
        for tokenizer in (ours, theirs)
    )
    if policy != reference:
        raise InputError(
            f"'{spec.name}' and its reference have different vocabularies. Give "
            "--reference the model that it was trained from."
        )


def _text_format(spec: RewardSpec, tokenizer: Any) -> str:
    if spec.text_format != "pair" and not tokenizer.chat_template:
        pair = "" if spec.reference else ", or give --text-format pair if it reads two plain texts"
        raise InputError(
            f"'{spec.name}' has no chat template. Add the one that it was trained "
            f"with to its tokenizer{pair}."
        )
    return spec.text_format or "chat"


def _label(spec: RewardSpec, config: Any) -> str:
    names = [str(config.id2label[at]) for at in sorted(config.id2label)]
    if spec.label is None and len(names) > 1:
        raise InputError(
            f"'{spec.name}' has {len(names)} outputs: {', '.join(names[:20])}. "
            "Say which is the score with --label."
        )
    label = spec.label if spec.label is not None else "0"
    if label in names:
        return str(names.index(label))
    if label not in map(str, range(len(names))):
        raise InputError(f"'{spec.name}' has no output '{label}'. {choices(label, names)}")
    return label


def _window(shell: Any) -> int | None:
    config = shell.config.get_text_config()
    table = getattr(getattr(shell.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa counts its positions from one past its pad id.
    pad = getattr(table, "padding_idx", None)
    positions = getattr(config, "max_position_embeddings", None) or 0
    return positions - (0 if pad is None else pad + 1) if positions > 0 else None


def _token_limit(spec: RewardSpec, tokenizer: Any, shells: list[Any]) -> int | None:
    window = min(filter(None, map(_window, shells)), default=_NO_LIMIT)
    if spec.max_tokens is None:
        limit = int(min(window, tokenizer.model_max_length))
        return limit if limit < _NO_LIMIT else None
    # DeBERTa's positions are relative, so it runs on more tokens than its config names.
    if spec.max_tokens > window and getattr(shells[0].config, "position_biased_input", True):
        raise InputError(f"'{spec.name}' has positions for {window} tokens. Lower --max-tokens.")
    return spec.max_tokens


def _dtype(config: Any) -> str:
    """Returns the type to compute in. Half precision is slow on most CPUs."""
    saved_as = str(config.dtype).removeprefix("torch.")
    return saved_as if hub.device() != "cpu" and saved_as.endswith("16") else "float32"


def _attention(config: Any) -> str:
    """Chooses the attention. PyTorch's fused one leaves out the cap that Gemma 2 learnt with."""
    is_capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    return "sdpa" if config._attn_implementation == "sdpa" and not is_capped else "eager"


def _probe(spec: RewardSpec, tokenizer: Any, shells: list[Any]) -> tuple[int, ...]:
    """Returns the tokens of a short exchange, which every model has to be able to read."""
    name, formatter = spec.name, Formatter(tokenizer, spec)
    try:
        ids, other = (formatter.unlimited("hi", reply).ids for reply in ("hello", "no, not today"))
    except Exception as error:  # a template may raise anything
        raise InputError(
            f"The chat template of '{name}' fails on a prompt and a reply: {first_line(error)}. "
            "Correct it in the model's tokenizer."
        ) from error
    if ids == other:
        raise InputError(
            f"The chat template of '{name}' leaves the reply out. Correct it in its tokenizer."
        )
    if spec.max_tokens and len(ids) > spec.max_tokens:
        raise InputError(
            f"'{name}' needs {len(ids)} tokens for two words, so nothing fits. Raise --max-tokens."
        )
    if spec.reference and max(ids) >= shells[1].config.get_text_config().vocab_size:
        raise InputError(
            f"The chat template of '{name}' uses tokens that its reference lacks. Give --reference "
            "the supervised model that it was trained from."
        )
    return ids


def _notes(spec: RewardSpec, config: Any, probe: tuple[int, ...]) -> tuple[str, ...]:
    notes = []
    if spec.dtype != "float32":
        notes.append(
            f"The layers below the head ran in {spec.dtype}, where close scores can change places "
            "with their batch. --dtype float32 avoids that."
        )
    if not spec.reference and probe[-1] == getattr(config.get_text_config(), "pad_token_id", None):
        notes.append(
            "The model's pad token also ends each reply, so a decoder's head reads the token "
            "before it. That is right only if it was trained that way."
        )
    return tuple(notes)
