"""Placing weights and halving batches, on a CPU: with injected errors, and layers on disk."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from rewardsmith.errors import InputError
from rewardsmith.models import devices, encoders, hub, rewards
from rewardsmith.models.backends.chat import hf
from rewardsmith.models.backends.reward.hf import network
from tests.support import tiny_rewards as tiny

# One device map serves a classifier, a policy and a shallower reference.
pytestmark = pytest.mark.filterwarnings("ignore:The following device_map keys")
PAIRS = [("hi", "word " * 9 + str(n)) for n in range(8)]
NO_MEMORY = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB, max allowed: 9.07 GB)"),
    RuntimeError("Invalid buffer size: 34.00 GB"),
    MemoryError(),
]


@pytest.fixture
def memory(tiny_models):
    """Fails each batch of over `rows` rows once `after` have passed, and counts the failures."""
    state = SimpleNamespace(rows=99, after=0, failures=0)

    def watch(module, given):
        if isinstance(module, torch.nn.Embedding) and module.num_embeddings == 264:
            state.after -= 1
            if len(given[0]) > state.rows and state.after < 0:
                state.failures += 1
                raise torch.OutOfMemoryError

    network.free()
    with register_module_forward_pre_hook(watch):
        yield state
    network.free()


@pytest.fixture(params=["classifier", "implicit"])
def scores(request, tmp_path, memory):
    reference = tmp_path / "r" if request.param == "implicit" else None
    if reference:
        tiny.save(reference, "LlamaForCausalLM", seed=1, tie_word_embeddings=True)
    kind = "LlamaForCausalLM" if reference else "LlamaForSequenceClassification"
    tiny.save(tmp_path / "m", kind, num_hidden_layers=2)

    def score(cache, **options):
        model = tiny.pinned(tmp_path / "m", reference, **options)
        found, _ = rewards.backend(model, str(tmp_path / cache)).score_all(PAIRS)
        return [reward.score for reward in found]

    return score


@pytest.fixture
def replies(tmp_path, memory):
    tiny.save(tmp_path, "LlamaForCausalLM", num_hidden_layers=2, eos_token_id=None)
    chat = hf.TransformersChat.__new__(hf.TransformersChat)
    chat.model = SimpleNamespace(model=f"hf:{tmp_path}", revision=None)
    settings = {"temperature": 1.0, "top_p": 1.0, "mentions_reasoning": False}
    messages = [{"role": "user", "content": "hi"}]
    requests = [
        SimpleNamespace(messages=messages, seed=n, max_tokens=2 + 3 * n, **settings)
        for n in range(8)
    ]

    async def generate():
        return sorted([(i, reply.text) async for i, reply in chat.generate(requests)])

    return lambda: asyncio.run(generate())


def offload(monkeypatch, tmp_path):
    """Splits each model that loads from now on, through the hooks that several GPUs would use."""
    parts = "model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.norm"
    where = dict.fromkeys((*parts, "score", "lm_head"), "cpu") | {"model.layers.1": "disk"}
    given = {"offload_folder": str(tmp_path / ".offload")}
    monkeypatch.setattr(devices, "placement", lambda _: given | {"device_map": dict(where)})


@pytest.mark.parametrize("error", NO_MEMORY, ids=repr)
def test_each_devices_lack_of_memory_halves_a_batch_and_names_the_weights(error, tiny_models):
    sizes = []

    def work(part):
        sizes.append(len(part))
        if len(part) > 2:
            raise error
        return [(item, -item) for item in part]

    limit = devices.BatchLimit("m", "")
    assert list(limit.run(work, range(8), 100)) == [(n, -n) for n in range(8)]
    assert len(list(limit.run(work, range(3), 100))) == 3
    assert sizes == [8, 4, 2, 2, 2, 2, 2, 1]
    with pytest.raises(InputError, match="weights of 'm' do not fit"), hub.loading("m"):
        raise error


def test_the_cpus_own_refusal_counts_and_other_errors_do_not():
    with pytest.raises(RuntimeError) as refusal:
        torch.empty(2**60, dtype=torch.uint8)

    assert hub.is_out_of_memory(refusal.value)
    assert not hub.is_out_of_memory(RuntimeError("device-side assert triggered"))


def test_scores_survive_halving_and_the_smaller_size_is_remembered(scores, memory):
    expected, memory.rows = pytest.approx(scores("a"), abs=1e-4), 3

    assert (scores("b"), memory.failures) == (expected, 2)
    assert (scores("c"), memory.failures) == (expected, 2)
    memory.rows = 0
    with pytest.raises(InputError, match=r"single text of up to 53 tokens.*--max-tokens"):
        scores("d")


def test_a_model_with_room_for_one_reply_scores_them_all(scores, memory):
    expected, memory.rows = pytest.approx(scores("a"), abs=1e-4), 1
    network.free()

    assert scores("b") == expected


def test_a_generator_that_runs_out_midway_gives_the_same_replies_once_each(replies, memory):
    expected = replies()
    memory.rows, memory.after = 2, 6  # two replies have ended by then

    assert (replies(), memory.failures) == (expected, 2)
    memory.rows = 0
    with pytest.raises(InputError, match=r"single text.*max_tokens"):
        replies()


@pytest.mark.parametrize("kind", [encoders.Classifier, encoders.SentenceEncoder])
def test_an_encoder_halves_its_batches(tmp_path, memory, kind):
    tiny.save(tmp_path, "BertForSequenceClassification", tiny.tokenizer(None, padding_side="right"))
    texts = ["word " * n for n in (3, 1, 3, 7, 2, 9, 4, 5)]
    expected, memory.rows = asyncio.run(kind(str(tmp_path)).embed(texts)), 3

    assert np.allclose(asyncio.run(kind(str(tmp_path)).embed(texts)), expected, atol=1e-4)
    assert memory.failures == 2


def test_an_encoder_pads_no_short_text_to_a_long_one(tmp_path, memory, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    tiny.save(tmp_path, "BertForSequenceClassification", tiny.tokenizer(None, padding_side="right"))
    embed, memory.rows = encoders.SentenceEncoder(str(tmp_path)).embed, 3
    texts = ["a", "word " * 400, "b c", "other " * 400, "d"]

    together = asyncio.run(embed(texts))

    assert memory.failures == 0
    assert np.allclose(together, [asyncio.run(embed([text]))[0] for text in texts], atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_split_reward_model_gives_the_same_scores(scores, tmp_path, monkeypatch, dtype):
    expected = scores("a", dtype=dtype)
    network.free()
    offload(monkeypatch, tmp_path)

    assert scores("b", dtype=dtype) == pytest.approx(expected, abs=1e-4)
    (loaded,) = network._networks.values()
    assert loaded._model.hf_device_map["model.layers.1"] == "disk"


def test_a_split_generator_gives_the_same_replies(replies, tmp_path, monkeypatch):
    expected = replies()
    (tmp_path / "new.txt").write_text("so that the folder is loaded again")
    hub.look_again()
    offload(monkeypatch, tmp_path)

    assert replies() == expected
    assert hf._loaded(str(tmp_path), None)[1].hf_device_map["model.layers.1"] == "disk"


def test_weights_that_overflow_every_device_are_refused(scores, monkeypatch):
    where = {"device_map": "balanced", "max_memory": {"cpu": 20_000}}
    monkeypatch.setattr(devices, "placement", lambda _: where)

    with pytest.raises(InputError, match="do not fit in memory"):
        scores("a")


def test_a_policy_asks_for_its_references_room_too(tmp_path, memory, monkeypatch):
    policy = tiny.save(tmp_path / "p", "LlamaForCausalLM")
    tiny.save(tmp_path / "r", "LlamaForCausalLM", seed=1)
    asked = []
    monkeypatch.setattr(devices, "placement", lambda size: asked.append(size()) or {})

    network.loaded(tiny.pinned(tmp_path / "p", tmp_path / "r", dtype="bfloat16"))

    assert asked == [4 * policy.num_parameters(), 2 * policy.num_parameters()]


@pytest.mark.parametrize(
    ("free", "size", "where"),
    [
        ([80], 140, {"device_map": {"": 0}}),
        ([80, 80], 16, {"device_map": {"": 0}}),
        ([80, 80], 140, {"device_map": "balanced", "max_memory": {0: 72, 1: 72}}),
        ([10, 80], 16, {"device_map": "balanced", "max_memory": {0: 9, 1: 72}}),
    ],
)
def test_only_a_model_too_large_for_the_first_gpu_is_spread(monkeypatch, free, size, where):
    monkeypatch.setattr(hub, "device", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free[gpu], 80))

    assert devices.placement(lambda: size) == where


def test_a_mac_uses_mps_and_keeps_the_scores_that_its_cpu_stored(tmp_path, monkeypatch):
    tiny.save(tmp_path).bfloat16().save_pretrained(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    on_cpu = tiny.pinned(tmp_path)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)

    assert devices.placement(lambda: 1) == {"device_map": {"": "mps"}}
    assert tiny.pinned(tmp_path).identity == on_cpu.identity
    assert network.batches([network.Tokens((7,))], 16) == [[network.Tokens((7,))]]
