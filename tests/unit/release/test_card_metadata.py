"""The card's front matter, as the Hub's clients read it."""

import re

import datasets
import pyarrow.parquet as pq
import pytest
import yaml
from datasets.info import DatasetInfosDict
from datasets.utils.metadata import MetadataConfigs
from huggingface_hub import DatasetCard

from rewardsmith.release.card import render
from rewardsmith.release.card.metadata import metadata
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Item, Needle
from tests.support.card_manifests import (
    NEEDLES,
    manifest,
    split,
)


def test_the_hub_clients_read_the_metadata():
    given = manifest(splits=[split(Math=1234), split("needle", Needle=10)], needles=NEEDLES)

    data = DatasetCard(render.render(given, "")).data

    assert (data.license, data.size_categories) == ("mit", ["1K<n<10K"])
    assert MetadataConfigs.from_dataset_card_data(data).get_default_config_name() == "default"
    infos = DatasetInfosDict.from_dataset_card_data(data)
    for config, record in (("default", Item), ("needle", Needle)):
        assert infos[config].features == datasets.Features.from_arrow_schema(
            arrow.schema_of(record)
        )
    assert infos["default"].splits["test"].num_examples == 1234


@pytest.mark.parametrize(
    ("stated", "identifier", "name"),
    [
        ("Apache-2.0", "apache-2.0", None),
        ("Apache License, Version 2.0", "apache-2.0", None),
        ("ODC-By-1.0", "odc-by", None),
        ("CC BY-SA 4.0", "cc-by-sa-4.0", None),
        ("GPL-3.0-or-later", "gpl-3.0", None),
        ("OpenRAIL++", "openrail++", None),
        ("other", "other", None),
        ("MIT OR Apache-2.0", "other", "mit-or-apache-2.0"),
        ("MIT (非商用)", "other", "custom"),
    ],
)
def test_the_licence_is_one_that_the_hub_lists(stated, identifier, name):
    keys = metadata(manifest(license=stated))

    assert (keys["license"], keys.get("license_name")) == (identifier, name)


@pytest.mark.parametrize(("rows", "size"), [(999, "n<1K"), (1000, "1K<n<10K"), (1, "n<1K")])
def test_the_size_category(rows, size):
    assert metadata(manifest(splits=[split(Math=rows)]))["size_categories"] == [size]


def test_an_authors_front_matter_is_merged():
    text = (
        "\ufeff---\r\nlanguage: no\r\ntags: [1e3, benchmark]\r\nlicense: wtfpl\r\nconfigs: []\r\n"
        "dataset_info: 3\r\nextra_gated_prompt: |\r\n  Agree.\r\n  ---\r\n"
        "extra_gated_fields: {Name: text}\r\nextra_gated_eu_disallowed: true\r\n---\r\n*Mine.*"
    )

    readme = render.render(manifest(), text)

    parsed = DatasetCard(readme)
    assert yaml.safe_load(readme.split("\n---\n")[0]) == metadata(manifest()) | {
        "language": ["no"],
        "tags": ["reward-model", "benchmark", "rewardsmith", "1e3"],
        "extra_gated_prompt": "Agree.\n---\n",
        "extra_gated_fields": {"Name": "text"},
        "extra_gated_eu_disallowed": True,
    }
    assert '- "1e3"' in readme
    assert parsed.text.startswith("\n# tiny 1.0.0\n\n*Mine.*\n")


@pytest.mark.parametrize("text", ["---\nA rule.\n\n---\nMore.", "---\ntags: [a\n---\nB", "---\nC"])
def test_what_only_looks_like_front_matter_stays_in_the_text(text):
    parsed = DatasetCard(render.render(manifest(), text))

    assert text in parsed.text
    assert parsed.data.tags == metadata(manifest())["tags"]


def write_release(folder, split_name, prompt):
    texts = ("id", "prompt", "subset", "prompt_id", "base_prompt", "source", "labelled_by")
    item = Item(
        **dict.fromkeys([*texts, "source_id"], prompt),
        **dict.fromkeys(("chosen", "rejected", "models", "origins"), ("a",)),
        **dict.fromkeys(("num_correct", "num_incorrect", "total_completions"), 1),
    )
    (folder / "data").mkdir(parents=True)
    pq.write_table(arrow.to_table(Item, [item]), folder / f"data/{split_name}-0.parquet")
    given = manifest(splits=[split(name=split_name, Math=1)], content_digest=prompt * 64)
    (folder / "README.md").write_text(readme := render.render(given, ""))
    return re.findall("```python\n(.*?)```", readme, re.DOTALL)


@pytest.mark.parametrize("name", ["test", "dev"])
def test_the_loading_example_gives_its_own_folders_rows(tmp_path, monkeypatch, name):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    for prompt in "ab":
        local, on_hub = write_release(tmp_path / prompt / "1.0.0", name, prompt)
        monkeypatch.chdir(tmp_path / prompt / "1.0.0")

        exec(local, found := {})

        assert found["items"][0]["prompt"] == prompt
        assert f'"default", split="{name}", revision="1.0.0")' in on_hub
