"""The caches, and the real back ends."""

from dataclasses import replace

import numpy as np
import pytest

from rewardsmith import InputError
from rewardsmith.models import hub
from rewardsmith.models.encoders import ENGLISH
from rewardsmith.models.encoders import encoder as real
from rewardsmith.models.protocols import Request
from rewardsmith.models.transformers_generator import TransformersGenerator
from rewardsmith.models.vector_cache import CachedEncoder, stored_count
from rewardsmith.text.hashing import Draws, draw, text_id
from tests.support.asking import asked
from tests.support.fakes import BagOfWords

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = Request("What is the capital of France?", None, 0.0, 1.0, 24, 0, 0)


def generated(requests):
    return dict(TransformersGenerator(SMOL, None).generate(requests))


def test_the_real_generator_answers_and_says_why_it_stopped():
    replies = generated(
        [QUESTION, replace(QUESTION, max_tokens=2), replace(QUESTION, max_tokens=10**6)]
    )

    assert "Paris" in replies[0].text
    assert [replies[i].finish for i in range(3)] == ["stop", "length", "overflow"]
    assert replies[1].completion_tokens == 2


def test_a_real_sample_depends_on_its_seed_and_not_on_its_batch():
    story = Request("Begin a story.", None, 1.0, 0.95, 10, 0, 1)
    longer = replace(
        story, prompt="Begin a long and rather strange story about the sea.", max_tokens=3
    )

    alone, gather = generated([story]), generated([longer, story, replace(story, seed=2)])

    assert alone[0].text == gather[1].text != gather[2].text


def test_the_real_encoder_knows_a_paraphrase():
    one, same, other = real(ENGLISH).encode(
        ["How old is the Moon?", "What is the age of the Moon?", "Fry two eggs."]
    )

    assert one @ same > 0.8 > 0.3 > one @ other


def test_a_missing_model_is_a_short_error():
    with (
        hub.offline(True),
        pytest.raises(InputError, match="Cannot load the model 'nobody/nothing'"),
    ):
        hub.resolve_revision("nobody/nothing")


def test_a_model_without_its_tokenizer_files_is_refused(tmp_path):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(hub.model_file(ENGLISH, name))

    with pytest.raises(InputError, match="tokenizer"):
        real(str(tmp_path)).encode(["Every word of this would be unknown."])


def test_a_call_is_keyed_by_model_prompt_settings_and_sample(tmp_path, model):
    def calls(prompt="p", sample=0, model="hf:a/b", **settings):
        return asked(tmp_path, model, [(prompt, sample)] * 2, **settings)[1]

    assert [calls(), calls()] == [1, 0]
    assert [
        calls("q"),
        calls(sample=1),
        calls(model="hf:a/c"),
        calls(system="s"),
        calls(top_p=0.5),
    ] == [1] * 5
    assert len({request.seed for request in model.requests[:4]}) == 4


def test_pinning_a_commit_or_a_moved_branch_costs_no_call(tmp_path, model):
    def calls(**settings):
        return asked(tmp_path, "hf:a/b", [("p", 0), ("p", 1)], **settings)[1]

    assert [calls(), calls(revision=model.commit)] == [2, 0]
    model.commit = "b" * 40
    assert [calls(), calls(revision=model.commit), calls(temperature=0)] == [0, 2, 1]


def test_a_damaged_call_is_made_again(tmp_path, model):
    first = asked(tmp_path, "hf:a/b", ["p"])
    next(tmp_path.glob("calls-*/??/*.json")).write_text('{"reply": {"te')

    assert asked(tmp_path, "hf:a/b", ["p"]) == first
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>6*7</think> 42", "42"),
        ("<think>6*7", ""),
        ("hmm 6*7</think>42", "42"),
        ("So, 6*7.\n</think>\n\n42", "42"),
        ("Use </think> to close it.", "Use </think> to close it."),
    ],
)
def test_reasoning_is_split_off(tmp_path, model, text, answer):
    model.script = lambda _: text

    assert asked(tmp_path, "hf:a/b", ["p"])[0][0].text == answer


def test_an_answer_about_the_tag_keeps_it(tmp_path, model):
    model.script = lambda _: "Like this:\n</think>\nDone."

    assert asked(tmp_path, "hf:a/b", ["How is <think> closed?"])[0][0].text.startswith("Like")


def test_a_text_is_embedded_once_and_a_stored_vector_equals_a_fresh_one(tmp_path):
    encoder, user, work = BagOfWords(), str(tmp_path / "user"), str(tmp_path / "work")

    fresh = CachedEncoder(encoder, ENGLISH, [user]).encode(["a b", "c", "a  b"])
    stored = CachedEncoder(encoder, ENGLISH, [work, user]).encode(["a b", "c", "a  b"])

    assert np.array_equal(fresh, stored)
    assert sorted(encoder.texts) == ["a b", "c"]
    assert stored_count(work) == 2


def test_a_damaged_vector_segment_is_a_miss(tmp_path):
    encoder = BagOfWords()
    CachedEncoder(encoder, ENGLISH, [str(tmp_path)]).encode(["a"])
    next(tmp_path.rglob("*.parquet")).write_bytes(b"PAR1")

    assert CachedEncoder(encoder, ENGLISH, [str(tmp_path)]).encode(["a"]).any()
    assert encoder.texts == ["a", "a"]


def test_ids_and_draws_never_change():
    """Published ids and splits rest on these. The first is `printf 'a b' | sha256sum`."""
    assert text_id(" a\r\n b ") == "c8687a08aa5d6ed20443"
    assert text_id("e\u0301") == text_id("\u00e9")
    assert draw(0, "a", "split") == pytest.approx(0.68819477)
    assert Draws(0, "a", "b").shuffled(range(5)) == [1, 4, 0, 3, 2]
