"""Making inputs, and reading results."""

import builtins
import itertools
import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import yaml

import rewardsmith
from rewardsmith.storage import files

PRESETS = Path(__file__).parents[2] / "dataset_cards"
SAMPLE = PRESETS / "sample"
EVAL = SAMPLE / "word_problems.jsonl"
FERRY, MUFFINS = (json.loads(line)["question"] for line in EVAL.read_bytes().splitlines()[:2])
FRESH = "Why does bread go stale?"


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = ({"prompt": row} if isinstance(row, str) else row for row in rows)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def read_parquet(*paths):
    return [row for path in paths for row in pq.read_table(path).to_pylist()]


def texts_in(source, **options):
    return [prompt.text for found in rewardsmith.inspect(source, **options) for prompt in found]


def fill_disk(patch, after):
    """From that write on, files go to the device that is always full. Gives the count of writes."""
    writes = itertools.count()

    def opening(path, mode):
        is_full = mode == "wb" and "/unsaved/" not in path and next(writes) >= after
        return builtins.open("/dev/full" if is_full else path, mode)

    patch.setattr(files, "open", opening, raising=False)
    return writes


def words(count, seed=0):
    """Made-up words, all different, that share nothing with any other seed's."""
    rng = random.Random(seed)
    return [
        "".join(rng.choices("bcdfghjklmnprstvw", k=4)) + "".join(rng.choices("aeioulmnrst", k=4))
        for _ in range(count)
    ]


def sentence(count, seed=0):
    return " ".join(words(count, seed))


def sample_recipe(folder, **changes):
    """The sample preset, with one constraint that the scripted model knows, and any changes."""
    path = rewardsmith.init(folder)
    subsets = {"Precise IF": {"prompts": 8, "constraints": ["punctuation:no_comma"]}}
    return edit_recipe(path, **({"subsets": subsets} | changes))


def edit_recipe(path, **changes):
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))
    return path


def copy_without(path, rows):
    """Writes a file's clean copy, as an audit that found those rows would. Gives its path."""
    from rewardsmith.schemas.source import Source
    from rewardsmith.sources.inputs import Staging, plan_inputs

    (plan,) = plan_inputs([Source(path=str(path))], Staging(f"{path.parent}/.staged")).plans
    plan.copy_without(set(rows), str(copy := path.parent / "clean" / path.name))
    return copy
