"""Real architectures with a few thousand random weights, saved as a user's model would be."""

import json

from rewardsmith.models import rewards
from rewardsmith.schemas.rewards import RewardSpec

SPECIAL = ("<pad>", "<s>", "</s>", "<user>", "<bot>")
PAD, BOS, EOS, USER, BOT = range(5)
TEMPLATE = (
    "<s>{% for m in messages %}{{ '<user>' if m.role == 'user' else '<bot>' }}{{ m.content }}</s>"
    "{% endfor %}{% if add_generation_prompt %}<bot>{% endif %}"
)
_SIZES = {
    "vocab_size": 264, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1,
    "num_attention_heads": 2, "max_position_embeddings": 256, "initializer_range": 0.3,
    "pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS, "num_labels": 1,
}  # fmt: skip
# A head of its own, which assumes that any padding is on the left.
_OWN_CODE = """
from transformers import LlamaForSequenceClassification
from transformers.modeling_outputs import SequenceClassifierOutput

class LastPlaceReward(LlamaForSequenceClassification):
    def forward(self, input_ids, attention_mask):
        states = self.model(input_ids, attention_mask=attention_mask).last_hidden_state
        return SequenceClassifierOutput(logits=self.score(states[:, -1]))
"""


def tokenizer(template=TEMPLATE, merges=(("a", "b"),), **options):
    """A token for each byte and for "ab". Like Llama's, it adds a BOS and pads on the left."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    pieces = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    inner = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, list(merges)))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    inner.add_special_tokens(list(SPECIAL))
    inner.post_processor = processors.TemplateProcessing(
        single="<s> $A",
        pair="<s> $A </s> $B:1 </s>:1",
        special_tokens=[("<s>", BOS), ("</s>", EOS)],
    )
    given = {"pad_token": "<pad>", "padding_side": "left", "chat_template": template} | options
    return PreTrainedTokenizerFast(tokenizer_object=inner, **given)


def save(folder, kind="LlamaForSequenceClassification", words=None, seed=0, **settings):
    """Gives the model, for a test to work out scores by itself."""
    import torch
    import transformers

    architecture = getattr(transformers, kind)
    torch.manual_seed(seed)
    model = architecture(architecture.config_class(**(_SIZES | settings))).eval()
    model.save_pretrained(folder)
    (words or tokenizer()).save_pretrained(folder)
    return model


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def add_own_code(folder):
    (folder / "own.py").write_text(_OWN_CODE)
    own = {"AutoModelForSequenceClassification": "own.LastPlaceReward"}
    edit_config(folder, architectures=["LastPlaceReward"], auto_map=own)


def pinned(folder, reference=None, **options):
    spec = RewardSpec(model=f"hf:{folder}", reference=reference and f"hf:{reference}", **options)
    return rewards.pin(spec)


def chat_ids(prompt, reply):
    words = tokenizer()
    asked, answered = (words.encode(text, add_special_tokens=False) for text in (prompt, reply))
    return [BOS, USER, *asked, EOS, BOT, *answered, EOS]


def logits(model, ids, **more):
    import torch

    with torch.inference_mode():
        return model(torch.tensor([ids]), **{k: torch.tensor([v]) for k, v in more.items()}).logits[
            0
        ]
