"""Trains each kind on a model of a few thousand weights."""

import csv
import json
import shutil

import pytest

import rewardsmith
from rewardsmith import CheckFailed, InputError, Progress
from rewardsmith.training import fitting, results_table
from tests.support import tiny_rewards, written_releases
from tests.support.files import read_parquet, sentence, write_jsonl

QUICK = {"epochs": 1, "batch_size": 4}


def pairs(count, first=0):
    """The chosen reply ends with a full stop, and the rejected one with an exclamation mark."""
    return [
        {
            "prompt": sentence(2, n),
            "chosen": f"{sentence(1, -n)}.",
            "rejected": f"{sentence(1, n)}!",
        }
        for n in range(first + 1, first + count + 1)
    ]


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folder, sizes = tmp_path_factory.mktemp("bases"), {"initializer_range": 0.02}
    for name, kind, template in [
        ("chat", "LlamaForCausalLM", tiny_rewards.TEMPLATE),
        ("plain", "GPT2LMHeadModel", None),
        ("encoder", "BertModel", None),
    ]:
        words = tiny_rewards.tokenizer(template, eos_token="</s>", bos_token="<s>")
        tiny_rewards.save(folder / name, kind, words, max_position_embeddings=900, **sizes)
    return {path.name: f"hf:{path}" for path in folder.iterdir()}


@pytest.fixture
def train(bases, tmp_path):
    def run(data, base="chat", out="model", **options):
        return rewardsmith.train(data, tmp_path / out, base=bases[base], **options)

    return run


def weights(result):
    from safetensors.numpy import load_file

    return {k: v.tobytes() for k, v in load_file(f"{result.folder}/model.safetensors").items()}


def dropped(result):
    with open(f"{result.folder}/dropped.jsonl") as lines:
        return {row["id"]: row["reason"] for row in map(json.loads, lines)}


@pytest.mark.parametrize(
    ("base", "lora"), [("chat", False), ("plain", False), ("encoder", False), ("chat", True)]
)
def test_a_classifier_learns_a_rule_and_eval_takes_it_with_no_option(train, tmp_path, base, lora):
    result = train(pairs(160), base, lora=lora, batch_size=8)

    scored = rewardsmith.evaluate(pairs(40, 500), tmp_path / "eval", reward_model=result.model)

    assert scored.results.overall.score > 0.9
    assert not (tmp_path / "model/adapter_config.json").exists()


def test_an_encoder_gives_transformers_the_scores_that_it_gives_eval(train, tmp_path):
    from transformers import pipeline

    (row,), result = pairs(1, 500), train(pairs(16), "encoder", **QUICK)
    rewardsmith.evaluate([row], tmp_path / "eval", reward_model=result.model)

    classify = pipeline("text-classification", result.folder, function_to_apply="none")
    theirs = classify({"text": row["prompt"], "text_pair": row["chosen"]})["score"]
    ours = json.loads((tmp_path / "eval/scores.jsonl").read_text())["scores"][0]
    assert theirs == pytest.approx(ours, abs=1e-6)


def test_a_judge_learns_the_prompt_that_eval_sends_in_both_orders(train, tmp_path, monkeypatch):
    from transformers import AutoTokenizer

    from rewardsmith.training import preferences

    seen, collate = [], preferences._verdicts
    monkeypatch.setattr(preferences, "_verdicts", lambda rows: seen.extend(rows) or collate(rows))
    rows = [row | {"id": str(n)} for n, row in enumerate(pairs(2))]
    result = train(rows, kind="generative", epochs=60, batch_size=1, learning_rate=0.02)

    scored = rewardsmith.evaluate(rows, tmp_path / "eval", judge=result.model)

    assert not any(scored.results.diagnostics.failures.values())
    words = AutoTokenizer.from_pretrained(result.folder)
    taught = {
        words.decode(asked + said)
        for row in seen
        for asked, said in zip(row["asked"], row["said"], strict=True)
    }
    assert taught == {
        f"<s><user>{call['request'][0]['content']}</s><bot>[[{'AB'[call['order'].index(0)]}]]</s>"
        for call in read_parquet(tmp_path / "eval/calls.parquet")
    }


def sums(count):
    return [{"prompt": f"What is {n} + 1?", "gold": n + 1} for n in range(count)]


def digits(prompt, reply):
    return sum(sign in "0123456789" for sign in reply)


POLICY = {"kind": "policy", "reward_model": digits, "reply_tokens": 8}


def test_a_policy_gains_reward_and_correlate_reads_its_accuracy(train, tmp_path):
    table = tmp_path / "ppo.csv"
    table.write_text("reward_model,gsm8k\nother,50\n")

    result = train(
        sums(50),
        **POLICY,
        epochs=4,
        learning_rate=0.02,
        kl=0.001,
        ppo=table,
        name="mine",
    )

    log, found = result.training.log, result.training.verified
    assert sum(step.reward for step in log[-10:]) > 1.3 * sum(step.reward for step in log[:10])
    assert (found.problems, result.training.dropped) == (10, {"held_out": 10})
    assert result.training.method == "RLOO"
    folders = [
        rewardsmith.evaluate(pairs(4), tmp_path / name, reward_model=function, name=name)
        for name, function in (("mine", digits), ("other", lambda prompt, reply: len(reply)))
    ]
    related = rewardsmith.correlate(folders, tmp_path / "study", ppo=table).relations
    assert {relation.name: relation.values for relation in related} == {
        "gsm8k": {"other": 50},
        "rloo_accuracy": {"mine": pytest.approx(100 * found.after.score, abs=0.01)},
    }


def test_a_policy_is_not_trained_on_the_problems_that_verify_it(train):
    result = train(sums(12), **POLICY, verify=sums(4))

    assert dropped(result) == dict.fromkeys("0123", "held_out")


def test_a_policy_without_gold_answers_says_that_nothing_was_verified(train):
    result = train(pairs(8), **POLICY)

    assert (result.table, result.training.verified) == (None, None)
    assert "No accuracy was verified" in result.training.notes[0]


def test_the_table_keeps_another_result_and_holds_names_as_text(tmp_path):
    table = tmp_path / "ppo.csv"
    for name in ("a", "a", "=1+1"):
        results_table.add(table, name, 0.5)

    with pytest.raises(InputError, match="another result for a"):
        results_table.add(table, "a", 0.25)

    assert [*csv.reader(table.open())][1:] == [["a", "50.00"], ["hf:=1+1", "50.00"]]


def test_a_reply_may_fill_what_is_left_of_a_small_window(bases):
    from rewardsmith.models import hub
    from rewardsmith.models.backends.chat import hf
    from rewardsmith.models.protocols import Request

    tokenizer, model, limit = hf._loaded(hub.location(bases["chat"]), None)
    requests = [Request("x" * size, None, 0, 1, 2048, 0, 0) for size in (893, 896)]

    replies = dict(hf.replies(tokenizer, model, requests, limit))

    assert [(replies[n].finish, replies[n].completion_tokens) for n in (0, 1)] == [
        ("window_full", 3),
        ("overflow", 0),
    ]


class Stopping(Progress):
    def __init__(self, at=None):
        self.at, self.done = at, []

    def steps(self, stage, done, total, detail=""):
        self.done.append(done)
        if done == self.at:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    "options",
    [{}, {"lora": True}, {"kind": "generative"}, POLICY, POLICY | {"lora": True}],
    ids=["classifier", "lora", "generative", "policy", "policy with lora"],
)
def test_a_stopped_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch, options):
    monkeypatch.setattr(fitting, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(fitting, "_WORK_PER_SAVE", 0)
    rows, options = (
        pairs(6),
        options | {"epochs": 1, "batch_size": 4 if "reply_tokens" in options else 1},
    )
    whole = train(rows, out="whole", **options)
    with pytest.raises(KeyboardInterrupt):
        train(rows, **options, progress=Stopping(at=4))
    (tmp_path / "model/.work/checkpoints/checkpoint-5").mkdir()  # as a kill leaves one

    resumed = train(rows, **options, progress=(progress := Stopping()))

    assert progress.done == [4, 5, 6]
    assert weights(resumed) == weights(whole)
    assert not (tmp_path / "model/.work/checkpoints").exists()


def test_a_folder_holds_one_run(train, tmp_path):
    data = write_jsonl(tmp_path / "pairs.jsonl", pairs(8))
    first = train(data, **QUICK, seed=7)
    saved = weights(first)

    again = train(
        shutil.move(data, tmp_path / "moved.jsonl"), **QUICK, seed=7, progress=(p := Stopping())
    )
    with pytest.raises(InputError, match="differs in --seed"):
        train(pairs(8), **QUICK)
    with pytest.raises(InputError, match="differs in its data"):
        train(pairs(9), **QUICK, seed=7)

    assert (p.done, again.training, weights(first)) == ([], first.training, saved)
    assert weights(train(pairs(8), out="other", **QUICK)) != saved
    record = (tmp_path / "model/training.json").read_text()
    assert json.loads(record)["settings"]["seed"] == 7
    assert str(tmp_path.parent) not in record + (tmp_path / "model/README.md").read_text()


def test_a_folder_of_the_users_files_is_left_alone(train, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("mine")

    with pytest.raises(InputError, match="not an empty folder"):
        train(pairs(8))

    assert [path.read_text() for path in (tmp_path / "model").iterdir()] == ["mine"]


@pytest.fixture
def release(tmp_path):
    dev, test = written_releases.constrained(range(4)), written_releases.constrained(range(4, 9))
    rows = {("default", "dev"): dev, ("default", "test"): test}
    return written_releases.write_release(tmp_path, "bench", "1.0.0", rows)


def test_a_release_gives_its_dev_split_which_does_not_leak_from_its_test(train, release):
    done = train(release, **QUICK, against=release, mode="lexical").training

    assert (done.plan.data.split, done.items, done.examples, done.dropped) == ("dev", 4, 12, {})


def test_a_releases_test_split_is_refused_however_it_is_named(train, release, tmp_path):
    from datasets import load_dataset

    (part,) = release.glob("data/test-*")
    rewardsmith.export(release, format="rewardbench2", out=tmp_path / "exported")
    loaded = load_dataset(str(release), split="test", cache_dir=tmp_path / "cache")
    for data, options in [
        (release, {"split": "test"}),
        (f"{release}#split=test", {}),
        (release / "data", {"split": "test"}),
        (part, {}),
        (tmp_path / "exported", {}),
        (shutil.copy(part, tmp_path), {}),
        (loaded, {}),
        (loaded.to_pandas(), {}),
        (load_dataset(str(release), split="dev+test", cache_dir=tmp_path / "cache"), {}),
    ]:
        with pytest.raises(InputError, match="test split"):
            train(data, **options)

    assert not (tmp_path / "model").exists()


def test_a_folder_gives_its_train_split(train, tmp_path):
    for name, count in (("train", 5), ("validation", 3), ("test", 2)):
        write_jsonl(tmp_path / f"data/{name}.jsonl", pairs(count, 10 * count))

    assert train(tmp_path / "data", **QUICK).training.items == 5


@pytest.mark.parametrize("shape", ["benchmark", "eval"])
def test_leaks_are_removed_wherever_they_stand_in_a_conversation(train, shape):
    secret, rows = sentence(20, "secret"), pairs(8)
    rows[2]["prompt"] = f"Please answer. {secret.upper()}"
    rows[5]["history"] = [
        {"role": "user", "content": secret},
        {"role": "assistant", "content": "No."},
    ]
    rows = [row | {"id": f"row {n}"} for n, row in enumerate(rows)]
    against = {"prompt": secret} | (
        {"chosen": "a", "rejected": "b"} if shape == "benchmark" else {}
    )

    result = train(rows, **QUICK, against=[against], mode="lexical")

    assert dropped(result) == {"row 2": "leak", "row 5": "leak"}
    assert result.training.examples == 6


def test_a_folder_of_a_benchmark_and_other_evals_is_checked_whole(train, tmp_path):
    secret, rows = sentence(20, "secret"), [r | {"id": str(n)} for n, r in enumerate(pairs(4))]
    write_jsonl(tmp_path / "evals/prefs/test.jsonl", pairs(2, 100))
    write_jsonl(tmp_path / "evals/sums.jsonl", [{"question": secret}])
    rows[1]["history"] = [{"role": "system", "content": secret}]

    result = train(rows, **QUICK, against=tmp_path / "evals", mode="lexical")

    assert dropped(result) == {"1": "leak"}


def test_a_follow_up_that_any_chat_may_have_is_no_leak(train, tmp_path):
    dev, test = (written_releases.continued(seeds, 2) for seeds in (range(3), range(3, 6)))
    rows = {("default", "dev"): dev, ("default", "test"): test}
    chats = written_releases.write_release(tmp_path, "chats", "1.0.0", rows)

    assert train(chats, **QUICK, against=chats, mode="lexical").training.items == 3
    with pytest.raises(InputError, match="no split 'tset'"):
        train(chats, against=f"{chats}#split=tset")


def test_a_base_with_another_head_gets_a_new_one(tmp_path):
    settings = {"num_labels": 3, "problem_type": "single_label_classification"}
    words = tiny_rewards.tokenizer(None)
    tiny_rewards.save(tmp_path / "base", "BertForSequenceClassification", words, **settings)
    result = rewardsmith.train(pairs(4), tmp_path / "m", base=f"hf:{tmp_path}/base", max_tokens=64)

    scored = rewardsmith.evaluate(pairs(4), tmp_path / "eval", reward_model=result.model)

    assert scored.results.scorer.settings["max_tokens"] == 64
    with pytest.raises(InputError, match="which the run reads"):
        rewardsmith.train(pairs(4), tmp_path / "base/tuned", base=f"hf:{tmp_path}/base")


def test_a_policy_is_not_tuned_on_prompts_that_its_reward_model_cannot_read(train, tmp_path):
    tiny_rewards.save(tmp_path / "short", max_position_embeddings=64)
    options = POLICY | {"reward_model": f"hf:{tmp_path}/short"}

    result = train([{"prompt": "long " * 20}, *sums(4)], **options)

    assert dropped(result) == {"0": "too_long"}


def test_a_changed_reward_function_is_another_run(train):
    train(sums(4), **POLICY | {"reward_model": lambda prompt, reply: len(reply)})

    with pytest.raises(InputError, match="differs in --reward-model"):
        train(sums(4), **POLICY | {"reward_model": lambda prompt, reply: -len(reply)})


def test_every_item_is_used_or_accounted_for(train):
    rows = [row | {"id": str(n)} for n, row in enumerate(pairs(6))]
    rows[0]["prompt"] = "long " * 40
    rows[1] |= {"chosen": "same " * 40 + "a", "rejected": "same " * 40 + "b"}
    rows[2]["chosen"] = "long " * 40

    result = train(rows, **QUICK, max_tokens=80)

    assert dropped(result) == {"0": "too_long", "1": "no_difference"}
    assert (result.training.items, result.training.cut) == (4, 1)


def test_a_run_that_diverges_leaves_no_model(train, tmp_path):
    with pytest.raises(CheckFailed, match="diverged"):
        train(pairs(16), **QUICK, learning_rate=1e30)

    assert not (tmp_path / "model/config.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "judge"}, "'classifier', 'generative' or 'policy'"),
        ({"kind": "policy"}, "Add --reward-model"),
        ({"kl": 0.1}, "--kl goes with --kind policy"),
        ({"lora_rank": 4}, "goes with --lora"),
        ({"epoch": 2}, "epochs"),
        ({"epochs": 0}, "greater than 0"),
        ({"base": "encoder", "kind": "generative"}, "no decoder"),
        ({"kind": "generative", "max_tokens": 100}, "Nothing is left.*Raise --max-tokens"),
        (POLICY | {"batch_size": 6}, "multiple of --samples"),
        (POLICY | {"verify": [{"prompt": "Why?"}]}, "needs a prompt and a gold"),
        (POLICY | {"ppo": "results.xlsx"}, "Cannot add to"),
    ],
)
def test_bad_settings_are_named_and_leave_the_folder_free(train, options, message):
    with pytest.raises(InputError, match=message):
        train(pairs(8), **options)

    assert train(pairs(8), **QUICK).training.steps == 2


def test_the_command_shows_its_progress_and_what_to_run_next(cli, bases, tmp_path):
    data = write_jsonl(tmp_path / "pairs.jsonl", pairs(8))

    done = cli("train", data, "--base", bases["chat"], "--out", tmp_path / "m", "--batch-size", 4)

    assert (done.status, "6/6 steps" in done.err) == (0, True)
    assert f"--reward-model hf:{tmp_path / 'm'}" in done.out
