"""The recipes that ship with Rewardsmith, and starting a benchmark from one."""

import filecmp
import os
import shutil
from pathlib import Path

from rewardsmith.errors import InputError, choices


def _folder() -> Path:
    """Finds the presets, which are inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parent
    return next(
        path
        for path in (package / "dataset_cards", package.parent / "dataset_cards")
        if path.is_dir()
    )


def init(directory: str | os.PathLike[str], *, preset: str = "sample") -> Path:
    """Writes a preset's recipe and files into `directory`, and returns the recipe's path."""
    presets = {
        recipe.parent.name: recipe.parent for recipe in sorted(_folder().glob("*/recipe.yaml"))
    }
    if preset not in presets:
        raise InputError(f"There is no preset '{preset}'. {choices(preset, presets)}")
    target = Path(directory)
    copies = {path: target / path.name for path in presets[preset].iterdir() if path.is_file()}
    try:
        for original, copy in copies.items():
            if os.path.lexists(copy) and not (
                copy.is_file() and filecmp.cmp(original, copy, False)
            ):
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
