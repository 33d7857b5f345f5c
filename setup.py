"""A shim over pyproject.toml, for Beam's --setup_file. It also ships the presets as data."""

from pathlib import Path

from setuptools import find_packages, setup

presets = {
    f"rewardsmith.dataset_cards.{recipe.parent.name}": recipe.parent.as_posix()
    for recipe in Path("dataset_cards").glob("*/recipe.yaml")
}
setup(
    packages=[*find_packages(include=["rewardsmith*"]), *presets],
    package_dir={"rewardsmith": "rewardsmith", **presets},
)
