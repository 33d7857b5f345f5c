"""The caches of calls and vectors, and what is made of a reply."""

import numpy as np
import pytest

from rewardsmith import InputError
from rewardsmith.models import hub
from rewardsmith.models.backends.chat.hf import thoughts_and_text
from rewardsmith.models.encoders import ENGLISH
from rewardsmith.models.protocols import Request
from rewardsmith.models.vector_cache import CachedEncoder, stored_count
from rewardsmith.text.hashing import Draws, draw, text_id
from tests.support.asking import asked
from tests.support.fakes import BagOfWords

FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


def test_a_missing_model_is_a_short_error():
    with (
        hub.offline(True),
        pytest.raises(InputError, match="Cannot load the model 'nobody/nothing'"),
    ):
        hub.resolve_revision("nobody/nothing")


@pytest.mark.parametrize(
    ("written", "thoughts", "text"),
    [
        (f"<|channel|>analysis<|message|>Hm.{FINAL}Paris.", "Hm.", "Paris."),
        ("<|channel>thought\nHm.<channel|>Paris.<pad>", "Hm.", "Paris."),
        ("[THINK]Hm.[/THINK]Paris.", "Hm.", "Paris."),
        ("Paris.[THINK]Hm.", "", "Paris.[THINK]Hm."),
        ("Paris<pad> it is.", "", "Paris it is."),
    ],
)
def test_a_model_in_this_process_marks_its_thoughts_with_special_tokens(written, thoughts, text):
    from tokenizers import Tokenizer, decoders, models
    from transformers import PreTrainedTokenizerFast

    letters = Tokenizer(models.BPE({chr(code): code for code in range(128)}, []))
    letters.decoder = decoders.Fuse()
    letters.add_special_tokens(
        ["<|channel|>", "<|message|>", "<|start|>", "<|end|>", "<|channel>", "<channel|>"]
    )
    letters.add_special_tokens(["[THINK]", "[/THINK]", "<pad>"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=letters)
    request = Request("Which city?", None, 0, 1, 99, 0, 0)

    assert thoughts_and_text(tokenizer, letters.encode(written).ids, request) == (thoughts, text)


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
