"""A judge and a build on llama.cpp's own server, with a real model and a small window."""

import re
from pathlib import Path

import pytest
import yaml

import rewardsmith
from rewardsmith.models import hub
from tests.support import llama_cpp, to_gguf
from tests.support.asking import asked
from tests.support.files import read_parquet, write_jsonl

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
SMALL, WIDE = 256, 1024
TEMPLATE = """{{ prompt }}
A: {{ reply_a }}
B: {{ reply_b }}
Which answer is right, A or B? Reply with one letter."""
FILLER = "The harbour was quiet, and the boats lay still. "


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    llama_cpp.installed()
    for name in FILES:
        folder = Path(hub.model_file(SMOL, name)).parent
    to_gguf.convert(folder, path := tmp_path_factory.mktemp("llama") / "smol.gguf")
    return path


@pytest.fixture
def port():
    return llama_cpp.free_port()


@pytest.fixture
def name(port):
    return f"openai:smol@http://127.0.0.1:{port}/v1"


def test_a_judge_outlasts_a_crowded_window_and_a_wider_one_costs_only_what_did_not_fit(
    weights, port, name, tmp_path
):
    sums = [
        {"prompt": f"{n} + {n}? {FILLER * 6}", "chosen": f"{2 * n}", "rejected": f"{2 * n + 1}"}
        for n in range(4)
    ]
    bench = [*sums, sums[0] | {"prompt": FILLER * 25}]
    (tmp_path / "pair.jinja").write_text(TEMPLATE)
    judge = {"judge": name, "template": tmp_path / "pair.jinja", "verdict_pattern": r"^\W*([AB])\b"}

    def run(**options):
        settings = judge | options | {"judge_options": {"max_tokens": 48}}
        return rewardsmith.evaluate(bench, tmp_path / "out", **settings)

    with llama_cpp.serving(weights, port, SMALL) as log:
        planned, small = run(dry_run=True), run()
    with llama_cpp.serving(weights, port, WIDE):
        wide = run()

    assert "with a window of 256 tokens" in planned.dry_run.checks[0]
    assert "Context size has been exceeded" in log.read_text()
    assert small.results.diagnostics.failures.keys() <= {"too_long", "parse"}
    assert (small.results.diagnostics.failures["too_long"], small.model_calls) == (2, 8)
    assert ("too_long" in wide.results.diagnostics.failures, wide.model_calls) == (False, 2)
    assert all(call["reply"] for call in read_parquet(tmp_path / "out" / "calls.parquet"))
    assert run().model_calls == 0  # and there is no server now


def test_a_reply_that_the_window_ends_is_asked_again_only_once_the_window_is_wider(
    weights, port, name, tmp_path
):
    def run():
        prompt = f"{FILLER * 19}Go on with this story for many pages."
        (reply,), calls = asked(tmp_path, name, [prompt], temperature=0, max_tokens=24)
        return reply.finish, calls

    with llama_cpp.serving(weights, port, SMALL):
        assert [run(), run()] == [("window_full", 1), ("window_full", 0)]
    with llama_cpp.serving(weights, port, WIDE):
        assert [run(), run()] == [("length", 1), ("length", 0)]


@pytest.mark.usefixtures("encoders")
def test_a_build_labels_real_replies_and_keeps_them_when_the_window_is_widened(
    weights, port, name, tmp_path
):
    problems = [
        ("Ann has 3 apples and buys 4 more. How many apples does she have now?", 7),
        ("A box holds 6 eggs. How many eggs are there in 2 such boxes?", 12),
        ("Ten birds sit on a wire, and 2 fly away. How many birds are left?", 8),
        ("What do you get when you multiply the number 5 by the number 3?", 15),
        ("What is the result if the number 9 is taken away from twenty?", 11),
        ("Which number is exactly one half of the number eighteen?", 9),
        ("How many legs do three spiders have, if each of them has eight?", 24),
    ]
    rows = [{"prompt": prompt, "gold": gold} for prompt, gold in problems]
    system = "Answer in one short sentence that ends with the number."
    recipe = {
        "name": "served",
        "version": "1.0.0",
        "dev_share": 0,
        "sources": [{"path": str(write_jsonl(tmp_path / "p.jsonl", rows)), "gold_field": "gold"}],
        "evals": [str(write_jsonl(tmp_path / "e.jsonl", ["Who painted the Night Watch?"]))],
        "generators": [{"model": name, "system": system, "temperature": 1, "max_tokens": 40}],
        "subsets": {"Math": {"prompts": 7, "samples": 12, "rejected": 1, "min_items": 1}},
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))

    def run(out):
        return rewardsmith.build(tmp_path / "recipe.yaml", tmp_path / out, work=tmp_path / "work")

    with llama_cpp.serving(weights, port, SMALL):
        run("small")
    with llama_cpp.serving(weights, port, WIDE) as log:
        run("wide")

    items, again = (read_parquet(*tmp_path.glob(f"{out}/*/*/data/*")) for out in ("small", "wide"))
    assert items == again != []
    assert "launch_slot" not in log.read_text()
    spelled = {7: "seven", 8: "eight", 9: "nine", 11: "eleven", 12: "twelve", 15: "fifteen"}
    spelled[24] = "twenty.four"
    for item in items:
        either = f"{item['gold']}|{spelled[int(item['gold'])]}"
        assert re.search(either, item["chosen"][0], re.IGNORECASE)
