"""Settles what a reward model's spec leaves open, without loading its weights."""

import os
from importlib.metadata import version
from typing import Any

from rewardsmith.errors import InputError, choices, first_line
from rewardsmith.models import hub
from rewardsmith.models.backends.reward.hf.layouts import Layout, layout_of, tokenizer_source
from rewardsmith.models.backends.reward.hf.text import Formatter
from rewardsmith.schemas.models import public_name
from rewardsmith.schemas.rewards import Ending, PinnedReward, RewardSpec
from rewardsmith.storage import files

_LIBRARIES = ("tokenizers", "torch", "transformers")
_NO_LIMIT = 10**9  # a tokenizer with no limit gives 1e30


def pinned(spec: RewardSpec, reference_revision: str | None = None) -> PinnedReward:
    name = spec.name
    model, reference = _absolute(spec.model), spec.reference and _absolute(spec.reference)
    if spec.revision and os.path.isdir(hub.location(model)):
        raise InputError(
            f"--revision is for the Hub or a server, not the folder {name}. Remove it."
        )
    revision = revision_of(model, spec.revision)
    layout = layout_of(spec, model, revision)
    layouts, tokenizer = {model: layout}, _tokenizer(spec, model, revision, layout)
    reference_revision = revision_of(reference, reference_revision) if reference else None
    if reference:
        if reference_revision == revision:
            raise InputError(
                f"'{name}' is its own reference, so every reward would be 0. Give --reference the "
                "model that it was trained from."
            )
        layouts[reference] = layout_of(spec, reference, reference_revision)
        theirs = _tokenizer(spec, reference, reference_revision, layouts[reference])
        _check_vocabularies(spec, tokenizer, theirs)
    shells, config = [each.shell for each in layouts.values()], layout.shell.config
    ending, pad = _ending(spec, layout, tokenizer), _pad_token(layout, tokenizer)
    resolved = {
        "model": model,
        "reference": reference,
        "text_format": _text_format(spec, tokenizer),
        "label": None if reference else _label(spec, layout.labels),
        "max_tokens": token_limit(name, spec.max_tokens, tokenizer, shells),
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
        bases={key: each.base for key, each in layouts.items() if each.base},
        ending=ending,
        pad_token=pad if layout.base else None,
        has_own_buffers=any(
            each.has_own_code and any(each.shell.named_non_persistent_buffers())
            for each in layouts.values()
        ),
        attention=attentions.pop() if len(attentions) == 1 else "eager",
        # Without the build's tag, such as +cpu, since the device is no part of a score either.
        versions={library: version(library).partition("+")[0] for library in _LIBRARIES},
        notes=_notes(spec, layouts, _probe(spec, tokenizer, shells, ending)[-1] == pad),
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


def _tokenizer(spec: RewardSpec, model: str, revision: str | None, layout: Layout) -> Any:
    place, commit = tokenizer_source(model, revision, layout.base)
    return hub.load_tokenizer(place, commit, spec.trust_remote_code)


def _ending(spec: RewardSpec, layout: Layout, tokenizer: Any) -> Ending:
    token = None if spec.reference else getattr(layout.shell.config, "reward_token_id", None)
    if spec.text_format == "pair" and (layout.is_openrlhf or token is not None):
        raise InputError(
            f"'{spec.name}' reads its score at the end of a conversation. Remove --text-format "
            "pair, and give its tokenizer the chat template that it was trained with."
        )
    if layout.is_openrlhf and not tokenizer.eos_token:
        raise InputError(
            f"'{spec.name}' reads its score at the EOS token, and its tokenizer names none. Set "
            "eos_token in its tokenizer_config.json."
        )
    return Ending(eos=layout.is_openrlhf, token=token)


def _pad_token(layout: Layout, tokenizer: Any) -> int | None:
    """Returns the id that a decoder's head passes over. OpenRLHF's goes by the mask instead."""
    pad = getattr(layout.shell.config.get_text_config(), "pad_token_id", None)
    if layout.base and tokenizer.pad_token_id is not None:  # trainers copy it into the config
        pad = tokenizer.pad_token_id
    return None if layout.is_openrlhf else pad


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


def _label(spec: RewardSpec, names: list[str]) -> str:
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


def token_limit(name: str, asked: int | None, tokenizer: Any, shells: list[Any]) -> int | None:
    """Returns the limit that was asked for, or else the most tokens that all the models read."""
    window = min(filter(None, map(_window, shells)), default=_NO_LIMIT)
    if asked is None:
        limit = int(min(window, tokenizer.model_max_length))
        return limit if limit < _NO_LIMIT else None
    # DeBERTa's positions are relative, so it runs on more tokens than its config names.
    if asked > window and getattr(shells[0].config, "position_biased_input", True):
        raise InputError(f"'{name}' has positions for {window} tokens. Lower --max-tokens.")
    return asked


def _dtype(config: Any) -> str:
    """Returns the type to compute in. Without CUDA it is float32, so that a Mac and a CPU agree."""
    saved_as = str(config.dtype).removeprefix("torch.")
    return saved_as if hub.device() == "cuda" and saved_as.endswith("16") else "float32"


def _attention(config: Any) -> str:
    """Chooses the attention. PyTorch's fused one leaves out the cap that Gemma 2 learnt with."""
    is_capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    return "sdpa" if config._attn_implementation == "sdpa" and not is_capped else "eager"


def _probe(spec: RewardSpec, tokenizer: Any, shells: list[Any], ending: Ending) -> tuple[int, ...]:
    """Returns the tokens of a short exchange, which every model has to be able to read."""
    name, formatter = spec.name, Formatter(tokenizer, spec, ending)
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


def _notes(spec: RewardSpec, layouts: dict[str, Layout], ends_with_pad: bool) -> tuple[str, ...]:
    notes = []
    if spec.dtype != "float32":
        notes.append(
            f"The layers below the head ran in {spec.dtype}, where close scores can change places "
            "with their batch. --dtype float32 avoids that."
        )
    if not spec.reference and ends_with_pad:
        notes.append(
            "The model's pad token also ends each reply, so a decoder's head reads the token "
            "before it. That is right only if it was trained that way."
        )
    for model, layout in layouts.items():
        if layout.is_openrlhf:
            notes.append(
                "The model is taken for one of OpenRLHF's, so its head reads the EOS token that "
                "ends the text. The scores are not normalized."
            )
        if layout.unused:
            notes.append(
                f"'{public_name(model)}' also holds a head ({layout.unused[0]}), which an implicit "
                "reward does not use."
            )
    return tuple(notes)
