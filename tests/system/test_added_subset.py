"""The manual's toy subset is added to a copy of the package as its page says, and built."""

import os
import shutil
import subprocess
import sys

import yaml

from tests.support.files import edit_recipe, read_parquet, sample_recipe
from tests.system.test_docs import ROOT, blocks

BUILD = """
import sys, rewardsmith
from tests.support.fakes import BagOfWords, ScriptedGenerator

model = ScriptedGenerator()
model.script = lambda asked: " ".join(
    [asked.prompt.partition("\\n")[0], f"Reply {asked.sample} is here."]
    + ["It goes on for a good while longer than anybody asked, and says little more than that."]
    * bool(asked.sample % 4)
)
with model.in_use(), BagOfWords().in_use():
    rewardsmith.build(sys.argv[1], "releases")
"""


def test_a_subset_takes_one_module_and_one_line_and_an_edit_to_it_counts(tmp_path):
    module, settings = blocks("architecture")[1:3]
    shutil.copytree(ROOT / "rewardsmith", tmp_path / "rewardsmith")
    (tmp_path / module.path).write_text(module.code)
    roster = tmp_path / "rewardsmith/subsets/roster.py"
    roster.write_text(
        roster.read_text().replace('    "maths', '    "brevity:Brevity",\n    "maths')
    )
    recipe = sample_recipe(tmp_path / "recipe", needles=None, **yaml.safe_load(settings.code))

    def build(version):
        command = [sys.executable, "-c", BUILD, edit_recipe(recipe, version=version)]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ROOT}, check=True)
        return tmp_path / "releases/sample" / version

    release = build("1.0.0")
    (tmp_path / module.path).write_text(module.code.replace("Use at most", "Keep to"))
    edited = read_parquet(*build("2.0.0").glob("data/*.parquet"))

    assert {item["prompt"].splitlines()[-1] for item in edited} == {"Keep to 25 words."}
    items = read_parquet(*release.glob("data/*.parquet"))
    assert {item["subset"] for item in items} == {"Brevity"}
    for item in items:
        assert len(item["chosen"][0].split()) <= 25 < min(len(r.split()) for r in item["rejected"])
    assert "at most 25 words" in (release / "README.md").read_text()
