"""A reward model in half precision, whose head still runs in float32."""

import pytest
import torch

from rewardsmith.models import rewards
from tests.support import tiny_rewards as tiny

PAIRS = [("hi", "word " * n) for n in range(1, 9)]


@pytest.fixture
def scores(tmp_path, tiny_models):
    def score(folder, **options):
        pinned = tiny.pinned(folder, dtype="bfloat16", batch_size=1, **options)
        found, _ = rewards.backend(pinned, str(tmp_path)).score_all(PAIRS)
        return [reward.score for reward in found]

    return score


def halved(folder, kind):
    return type(kind).from_pretrained(folder, dtype=torch.bfloat16)


@pytest.mark.parametrize(
    "kind",
    [f"{family}ForSequenceClassification" for family in ("Llama", "Bert", "Roberta", "DebertaV2")],
)
def test_no_score_is_rounded_to_half_precision(scores, tmp_path, kind):
    tiny.save(tmp_path / "rm", kind)

    found = torch.tensor(scores(tmp_path / "rm"))

    assert (found != found.bfloat16().float()).all()


def test_a_head_in_a_repositorys_own_code_is_widened_too(scores, tmp_path):
    model = halved(tmp_path / "rm", tiny.save(tmp_path / "rm"))
    tiny.add_own_code(tmp_path / "rm")

    with torch.inference_mode():
        states = [model.model(torch.tensor([tiny.chat_ids(*p)]))[0][0, -1] for p in PAIRS]
        expected = [float(state.float() @ model.score.weight[0].float()) for state in states]

    assert scores(tmp_path / "rm", trust_remote_code=True) == pytest.approx(expected, abs=1e-5)


def test_an_implicit_reward_sums_float32_logits_and_leaves_tied_embeddings_alone(scores, tmp_path):
    def log_probabilities(name, seed):
        saved = tiny.save(tmp_path / name, "LlamaForCausalLM", seed=seed, tie_word_embeddings=True)
        model, start = halved(tmp_path / name, saved), len(tiny.chat_ids("hi", "")) - 1
        for ids in (torch.tensor(tiny.chat_ids(*pair)) for pair in PAIRS):
            with torch.inference_mode():
                logits = model.model(ids[None])[0][0].float() @ model.lm_head.weight.float().T
            yield float(logits[start - 1 : -1].log_softmax(-1).gather(1, ids[start:, None]).sum())

    expected = [
        a - b for a, b in zip(log_probabilities("a", 0), log_probabilities("b", 1), strict=True)
    ]

    assert scores(tmp_path / "a", reference=tmp_path / "b") == pytest.approx(expected, abs=1e-3)
