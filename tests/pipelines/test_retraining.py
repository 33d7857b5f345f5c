"""Models in folders, which may be saved over between two calls."""

import pytest

import rewardsmith
from tests.support import tiny_rewards
from tests.support.files import read_jsonl, write_jsonl

ITEMS = [{"prompt": f"Sum {n}?", "chosen": "yes", "rejected": "no"} for n in range(3)]


def test_a_judge_is_asked_again_only_once_it_has_new_weights(tmp_path):
    bench, folder = write_jsonl(tmp_path / "bench.jsonl", ITEMS), tmp_path / "judge"

    def stored():
        options = {"judge": f"hf:{folder}", "judge_options": {"max_tokens": 2}}
        with pytest.raises(rewardsmith.CheckFailed):  # random weights give no verdict
            rewardsmith.evaluate(bench, tmp_path / "out", **options)
        return len([*tmp_path.glob("out/**/calls-v1/??/*")])

    tiny_rewards.save(folder, "LlamaForCausalLM", max_position_embeddings=4096)
    first, again = stored(), stored()
    tiny_rewards.save(folder, "LlamaForCausalLM", seed=1, max_position_embeddings=4096)

    assert (first, again, stored()) == (6, 6, 12)


def test_correlate_uses_the_same_output_where_names_are_numbers(tmp_path):
    stars = {"num_labels": 5, "id2label": {at: str(at + 1) for at in range(5)}}
    network = tiny_rewards.save(tmp_path / "rm", **stars)
    pools = [
        {"id": n, "prompt": f"Sum {n}?", "candidates": ["no", "yes"], "correct": [False, True]}
        for n in range(5)
    ]
    bench = write_jsonl(tmp_path / "bench.jsonl", ITEMS)
    rewardsmith.evaluate(bench, tmp_path / "a", reward_model=f"hf:{tmp_path}/rm", label="5")

    asked = write_jsonl(tmp_path / "pools.jsonl", pools)
    rewardsmith.correlate([tmp_path / "a"], tmp_path / "c", pools=asked)

    (saved,) = (tmp_path / "c" / "pool-scores").iterdir()
    texts = [(row["prompt"], text) for row in pools for text in row["candidates"]]
    expected = [tiny_rewards.logits(network, tiny_rewards.chat_ids(*pair))[4] for pair in texts]
    found = [score for row in read_jsonl(saved) for score in row["scores"]]
    assert sorted(found) == pytest.approx(sorted(map(float, expected)), abs=1e-5)
