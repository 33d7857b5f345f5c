"""Starts a benchmark from one of the recipes that ship with Rewardsmith."""

import filecmp
import os
import shutil
from pathlib import Path

from rewardsmith.errors import InputError, choices
from rewardsmith.release.reader import require_outside_releases


def _presets() -> dict[str, Path]:
    """Finds the presets, which are inside the package in a wheel and beside it in a checkout."""
    places = (root / "dataset_cards" for root in Path(__file__).parents[:2])
    recipes = next(filter(Path.is_dir, places)).glob("*/recipe.yaml")
    return {recipe.parent.name: recipe.parent for recipe in sorted(recipes)}


def init(directory: str | os.PathLike[str], *, preset: str = "sample") -> Path:
    """Writes a preset's recipe and files into `directory`, and returns the recipe's path."""
    if preset not in (presets := _presets()):
        raise InputError(f"There is no preset '{preset}'. {choices(preset, presets)}")
    require_outside_releases(target := Path(directory))
    copies = {path: target / path.name for path in presets[preset].iterdir() if path.is_file()}
    try:
        for original, copy in copies.items():
            is_same = copy.is_file() and filecmp.cmp(original, copy, shallow=False)
            if os.path.lexists(copy) and not is_same:
                raise InputError(
                    f"{copy} exists with other content, and was left alone. Choose another folder."
                )
        target.mkdir(parents=True, exist_ok=True)
        for original, copy in copies.items():
            if not copy.exists():
                shutil.copyfile(original, copy)
    except OSError as error:
        raise InputError(
            f"Cannot write to {target}: {error.strerror}. Choose another folder."
        ) from error
    return target / "recipe.yaml"
