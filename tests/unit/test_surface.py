"""What programs may rely on. `python -m tests.unit.test_surface` adds new names to the list."""

import dataclasses
import inspect
import typing
from pathlib import Path

import typer
from pydantic import BaseModel

import rewardsmith
from rewardsmith.cli.app import app
from rewardsmith.schemas.recipe import Recipe
from rewardsmith.schemas.skills import SkillSettings

LISTED = Path(__file__).parents[1] / "cases" / "surface.txt"


def _parameters(name, function):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        where = "" if one.kind is one.KEYWORD_ONLY else f"{place}: "
        yield f"{name}({where}{one.name}{'' if one.default is one.empty else '=...'})"


def _our_classes(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("rewardsmith"):
        yield annotation
    for part in typing.get_args(annotation):
        yield from _our_classes(part)


def _fields(kind):
    if issubclass(kind, BaseModel):
        return {one.alias or name: one.annotation for name, one in kind.model_fields.items()}
    hints = typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) else {}
    return {name: hint for name, hint in hints.items() if name[0] != "_"}


def python_names():
    """With the fields of each function's result."""
    for name in rewardsmith.__all__:
        value = getattr(rewardsmith, name)
        yield name
        if inspect.isfunction(value):
            yield from _parameters(name, value)
            for kind in _our_classes(typing.get_type_hints(value)["return"]):
                yield from (f"{name}().{field}" for field in _fields(kind))
        elif inspect.isclass(value) and not issubclass(value, Exception):
            yield from (f"{name}.{field}" for field in _fields(value))
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if method[0] != "_" or (method == "__init__" and not _fields(value)):
                    yield from _parameters(f"{name}.{method}", function)


def options(command, name="rewardsmith"):
    yield name
    for one in command.params:
        yield from (f"{name} {flag}" for flag in one.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from options(inner, f"{name} {word}")


def keys(kind, path, seen):
    """Each class's keys stand once, under the first path that reaches it."""
    for name, annotation in _fields(kind).items():
        yield f"{path}{name}"
        for inner in _our_classes(annotation):
            if inner not in seen:
                seen.add(inner)
                yield from keys(inner, f"{path}{name}.", seen)


def surface():
    return {
        *python_names(),
        *options(typer.main.get_command(app)),
        *keys(Recipe, "recipe: ", set()),
        *keys(SkillSettings, "--set ", set()),
    }


def listed():
    return set(LISTED.read_text().splitlines())


def test_nothing_public_has_disappeared():
    assert listed() - surface() == set()


def test_nothing_became_public_by_accident():
    assert surface() - listed() == set()


if __name__ == "__main__":
    LISTED.write_text("".join(f"{name}\n" for name in sorted(listed() | surface())))
