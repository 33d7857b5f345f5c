"""A small benchmark whose 1.0.0 is built once, and copied for each test of later versions."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import rewardsmith
from tests.support.fakes import ScriptedGenerator
from tests.support.files import edit_recipe, read_parquet, sample_recipe, write_jsonl


def precise_if(prompts):
    return {"Precise IF": {"prompts": prompts, "constraints": ["punctuation:no_comma"]}}


@dataclass(frozen=True)
class Project:
    folder: Path

    @property
    def recipe(self):
        return self.folder / "recipe" / "recipe.yaml"

    @property
    def root(self):
        return self.folder / "releases"

    @property
    def work(self):
        return self.root / ".work" / "sample"

    def release(self, version="1.0.0"):
        return self.root / "sample" / version

    def build(self, **changes):
        return rewardsmith.build(edit_recipe(self.recipe, **changes), self.root)

    def rows(self, version="1.0.0", folder="data"):
        """By id, each with its split."""
        return {
            row["id"]: row | {"split": path.name.partition("-")[0]}
            for path in sorted(self.release(version).glob(f"{folder}/*.parquet"))
            for row in read_parquet(path)
        }

    def leak(self, *prompts):
        """The recipe's evals, and a new one that holds these prompts."""
        write_jsonl(self.recipe.parent / "late.jsonl", prompts)
        return ["word_problems.jsonl", "trivia.csv", "late.jsonl"]


@cache
def _first(folder, has_needles):
    project = Project(folder / f"first version {has_needles}")
    changes = {} if has_needles else {"needles": None}
    sample_recipe(project.recipe.parent, subsets=precise_if(8), dev_share=0.3, **changes)
    with ScriptedGenerator().in_use():
        project.build()
    return project


def copy_of_first(tmp_path_factory, tmp_path, has_needles=True):
    first = _first(tmp_path_factory.getbasetemp(), has_needles)
    return Project(shutil.copytree(first.folder, tmp_path / "a project [和]"))
