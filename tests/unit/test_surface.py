"""The public names that the manual shows. `python -m tests.unit.test_surface` adds new ones."""

import dataclasses
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import typer
from pydantic import BaseModel

import rewardsmith
from rewardsmith import subsets, transforms
from rewardsmith.cli.app import app
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.schemas.skills import SkillSettings

ROOT = Path(__file__).parents[2]
LISTED = ROOT / "tests" / "cases" / "surface.txt"


def _keywords(function):
    """Yields the names that a call may use, those behind `**options: Unpack[...]` included."""
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            hint = typing.get_type_hints(function).get(name)
            if typing.get_origin(hint) is typing.Unpack:
                yield from typing.get_type_hints(*typing.get_args(hint))
        elif name != "self":
            yield name


def _our_classes(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("rewardsmith"):
        yield annotation
    for part in filter(None, (typing.get_origin(annotation), *typing.get_args(annotation))):
        yield from _our_classes(part)


def _fields(kind):
    if issubclass(kind, BaseModel):
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    hints = typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) else {}
    return {name: hint for name, hint in hints.items() if name[0] != "_"}


def exported():
    packages = (rewardsmith, subsets, transforms)
    return {name: getattr(package, name) for package in packages for name in package.__all__}


def python_names():
    """Yields each exported name, its keywords, and the fields of what it returns."""
    for name, value in exported().items():
        yield name
        if inspect.isfunction(value):
            yield from (f"{name}({keyword}=)" for keyword in _keywords(value))
            for kind in _our_classes(typing.get_type_hints(value)["return"]):
                yield from (f"{name}().{field}" for field in _fields(kind))
        elif inspect.isclass(value) and not issubclass(value, Exception) and value is not Recipe:
            yield from (f"{name}.{field}" for field in _fields(value))
            for method, function in vars(value).items():
                if method == "__init__" and not _fields(value):
                    yield from (f"{name}({keyword}=)" for keyword in _keywords(function))
                elif method[0] != "_" and inspect.isfunction(function):
                    yield f"{name}.{method}"


def options(command, name="rewardsmith"):
    yield name
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in parameter.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from options(inner, f"{name} {word}")


def keys(kind, path, seen):
    """Yields the keys of some settings. Each class's stand under the first path that reaches it."""
    for name, annotation in _fields(kind).items():
        yield f"{path}{name}"
        for inner in _our_classes(annotation):
            if inner not in seen:
                seen.add(inner)
                yield from keys(inner, f"{path}{name}.", seen)


def surface():
    """Returns all that exists. A key is known by its name, wherever in the settings it stands."""
    settings = {"recipe: ": Recipe, "--set ": SkillSettings}
    return {
        *python_names(),
        *options(typer.main.get_command(app)),
        *(
            prefix + key.rpartition(".")[2]
            for prefix, kind in settings.items()
            for key in keys(kind, "", set())
        ),
    }


def shown(names):
    """Returns the names that the manual's code has, in the form in which a reader would use it."""
    pages = [path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    code = [" ".join(re.findall(r"```.*?```|`[^`]+`", page, re.DOTALL)) for page in pages]

    def patterns(name):
        if found := re.fullmatch(r"(\w+)\((\w+)=\)", name):
            return rf"\b{found[1]}\(", rf"\b{found[2]}="
        if found := re.fullmatch(r"(\w+)(?:\(\))?\.(\w+)", name):
            return rf"\b{found[1]}\b", rf"[.`]{found[2]}\b"
        words = name.removeprefix("recipe: ").removeprefix("rewardsmith ").split()
        return [rf"(?<![\w-]){re.escape(word)}(?![\w-])" for word in words]

    def is_on(page, name):
        return all(re.search(pattern, page) for pattern in patterns(name))

    return {name for name in names if any(is_on(page, name) for page in code)}


def listed():
    return set(LISTED.read_text().splitlines())


def test_nothing_that_the_manual_has_shown_has_disappeared():
    assert listed() - surface() == set()


def test_every_exported_name_is_listed():
    assert exported().keys() - listed() == set()


def test_keywords_are_found_behind_unpack():
    class Options(typing.TypedDict, total=False):
        workers: int

    def command(data, *, mode="full", **options: typing.Unpack[Options]): ...

    assert [*_keywords(command)] == ["data", "mode", "workers"]


def test_the_package_lists_its_commands_and_imports_none_of_them():
    code = (
        "import rewardsmith, sys; assert {'audit', 'build', 'evaluate'} <= set(dir(rewardsmith));"
        "assert not {'apache_beam', 'datasets', 'pandas', 'pyarrow'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    names = listed() | shown(surface()) | exported().keys()
    LISTED.write_text("".join(f"{name}\n" for name in sorted(names)))
