"""The back ends that run in this process, with real weights."""

from dataclasses import replace

import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.models import backends, blocking, hub
from rewardsmith.models.encoders import ENGLISH, encoder
from rewardsmith.models.protocols import Request
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Message
from tests.support.files import sentence

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = Request("What is the capital of France?", None, 0.0, 1.0, 24, 0, 0)


def generated(requests):
    async def generate():
        backend = backends.for_chat(ChatModel(model=f"hf:{SMOL}"))
        return {position: reply async for position, reply in backend.generate(requests)}

    return blocking.run(generate())


def test_the_real_generator_reads_the_history():
    history = Message("user", "My name is Zelda."), Message("assistant", "Nice to meet you.")
    question = replace(QUESTION, prompt="What is my name?")

    replies = generated([replace(question, history=history), question])

    assert ["Zelda" in replies[position].text for position in range(2)] == [True, False]


def test_the_real_generator_answers_and_says_why_it_stopped():
    replies = generated(
        [QUESTION, replace(QUESTION, max_tokens=2), replace(QUESTION, prompt="a " * 9000)]
    )

    assert "Paris" in replies[0].text
    assert [replies[i].finish for i in range(3)] == ["stop", "length", "overflow"]
    assert replies[1].completion_tokens == 2


def test_a_real_sample_depends_on_its_seed_and_not_on_its_batch():
    story = Request("Begin a story.", None, 1.0, 0.95, 10, 0, 1)
    longer = replace(
        story, prompt="Begin a long and rather strange story about the sea.", max_tokens=3
    )

    alone, batched = generated([story]), generated([longer, story, replace(story, seed=2)])

    assert alone[0].text == batched[1].text != batched[2].text


def test_the_real_encoder_knows_a_paraphrase():
    one, same, other = encoder(ENGLISH).encode(
        ["How old is the Moon?", "What is the age of the Moon?", "Fry two eggs."]
    )

    assert one @ same > 0.8 > 0.3 > one @ other


def test_a_model_without_its_tokenizer_files_is_refused(tmp_path):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(hub.model_file(ENGLISH, name))

    with pytest.raises(InputError, match="tokenizer"):
        encoder(str(tmp_path)).encode(["Every word of this would be unknown."])


def test_the_defaults_teach_a_real_encoder_a_plain_rule(tmp_path):
    """The chosen reply ends politely."""

    def pairs(seeds):
        return [
            {
                "prompt": sentence(4, n),
                "chosen": f"{sentence(3, -n)} {('Thank you.', 'Glad to help.')[n % 2]}",
                "rejected": f"{sentence(3, n + 0.5)} {('Go away.', 'That is all.')[n // 2 % 2]}",
            }
            for n in seeds
        ]

    base = "hf:sentence-transformers/all-MiniLM-L6-v2"
    trained = rewardsmith.train(pairs(range(1, 161)), tmp_path / "model", base=base)

    scored = rewardsmith.evaluate(
        pairs(range(900, 950)), tmp_path / "eval", reward_model=trained.model
    )
    assert scored.results.overall.score >= 0.9
