"""What a command prints must lead its user to the next step."""

from tests.support import evaluations
from tests.support.files import (
    EVAL,
    FERRY,
    FRESH,
    edit_recipe,
    read_jsonl,
    sample_recipe,
    write_jsonl,
)


def test_the_threshold_that_an_audit_names_removes_its_suspect_rows(cli, tmp_path):
    half = " ".join(FERRY.split()[: len(FERRY.split()) * 2 // 3])
    rows = write_jsonl(tmp_path / "a.jsonl", [{"prompt": FRESH}, {"prompt": half}])
    command = ("audit", rows, "--against", EVAL, "--out", tmp_path / "out", "--mode", "lexical")

    assert "Suspect rows stay in it. --threshold 0.5 removes" in cli(*command).out
    assert len(read_jsonl(tmp_path / "out/clean/a.jsonl")) == 2
    assert "Suspect rows" not in cli(*command, "--threshold", 0.5).out
    assert read_jsonl(tmp_path / "out/clean/a.jsonl") == [{"prompt": FRESH}]


def test_replies_of_four_models_ask_for_mix_models(cli, tmp_path):
    asked = "A crate holds six rows of seven apples. How many apples are in the crate?"
    replies = [{"prompt": asked, "model": f"m{n}", "response": f"A: {42 + n}"} for n in range(4)]
    write_jsonl(tmp_path / "replies.jsonl", replies)
    write_jsonl(tmp_path / "asked.jsonl", [{"prompt": asked, "gold": "42"}])
    keys = {"curation": {"languages": []}, "needles": None, "generators": None}
    keys |= {"sources": ["asked.jsonl#gold_field=gold"], "completions": ["replies.jsonl"]}
    recipe = sample_recipe(tmp_path, **keys)

    def build(**plan):
        edit_recipe(recipe, subsets={"Math": {"prompts": 1} | plan})
        return cli("build", recipe, "--out", tmp_path / "out")

    assert "Set `mix_models: true`" in build(mix_models=False).err
    assert "Not tested for shortcuts, with fewer than 30 items: Math." in build().err


def test_results_for_other_items_are_not_replaced_in_silence(cli, tmp_path, monkeypatch):
    evaluations.without_pages(monkeypatch)

    def score(name):
        row = {"id": 1, "subset": "Math", "prompt": name, "chosen": "yes", "rejected": "no"}
        bench = write_jsonl(tmp_path / f"{name}.jsonl", [row])
        scores = write_jsonl(tmp_path / "mine.jsonl", [{"id": 1, "scores": [1, 0]}])
        return cli("eval", bench, "--scores", scores, "--out", tmp_path / "out").err

    assert "now in" not in score("first") + score("first")
    assert "results of mine on first are now in" in score("second")


def test_a_missing_release_is_called_missing(cli, tmp_path):
    done = cli("review", "export", tmp_path / "nowhere", "--out", tmp_path / "sheet.csv")

    assert (done.status, "nowhere does not exist" in done.err) == (2, True)
