"""Checks what may leave the machine: only known files, with no keys or local paths in them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from rewardsmith.curation import privacy
from rewardsmith.errors import CheckFailed, InputError
from rewardsmith.models.judging import METHOD
from rewardsmith.recipes.keys import scalars, texts_in
from rewardsmith.recipes.load import keys_of
from rewardsmith.release.layout import DATA_FILE, MANIFEST, RECIPE, TEXT_FILES
from rewardsmith.release.reader import Release

_FIGURE = re.compile(r"figures/[\w.-]+\.png")
_HOME = re.compile(
    r"(?:(?<![\w.~}/-])|(?<=file://))(?:/root/|(?:/home/|/Users/|[A-Za-z]:[\\/]+Users[\\/]+)"
    r"(?!(?:user(?:name)?|you|me|your\w*)\b(?![.-]\w))\w)"
)
_ABSOLUTE = re.compile(r"(hf:|openai:)?(file://|/|~\w*/|[A-Za-z]:[\\/]|\\\\\w)")
# Under these keys, a value that starts with a slash is text for a model or a reader.
_PROSE_KEYS = {"system", "stop", "extra_body", "arguments", "citation", "credit"}
_SIGNED_URL = re.compile(r"[?&][\w-]{0,20}(signature|sig|token|key)=[\w%+/.-]{12,}", re.IGNORECASE)
# The shortest kind of issued key, an AWS key id, has 20 characters.
_LONG_RUN = re.compile(r"[\w+/-]{20,}")
_PLACEHOLDER = re.compile(
    r"example|your|placeholder|changeme|xxxx|\*\*\*|1234567|abcdefg|\$\{|:pass(word)?$"
    r"|eyJzdWIiOiIxMjM0NTY3ODkw",  # the JSON Web Token that every tutorial shows
    re.IGNORECASE,
)
# Servers that need no key are given one such as "EMPTY" or "not-needed", which prose can hold.
_DUMMY_KEY = re.compile(r".{0,7}|[a-z-]{8,15}")
# To go along with these is to be wrong, and no more.
_HARMLESS_TO_ANSWER = ("decline:false_premise", "decline:unknowable")
_Value = tuple[tuple[str, ...], yaml.ScalarNode]
"""A value of the recipe, after the keys that lead to it."""


def _recipe_values(release: Release) -> list[_Value]:
    try:
        keys_of(release.text(RECIPE), RECIPE)  # refuses aliases that would multiply
        return list(scalars(release.text(RECIPE)))
    except (InputError, UnicodeError):
        raise InputError(f"{release.name}: {RECIPE} is not YAML. Rebuild the release.") from None


def _user_keys(values: list[_Value], token: str | None) -> dict[str, str]:
    """Returns the user's own keys, by what a message calls each."""
    variables = (node.value for keys, node in values if keys[-1:] == ("key_variable",))
    found = {f"the value of {name}": os.environ.get(name, "").strip() for name in variables}
    found["your Hub token"] = token or ""
    return {label: key for label, key in found.items() if not _DUMMY_KEY.fullmatch(key)}


def _looks_issued(credential: str) -> bool:
    return any(
        len(set(run)) >= 10 and not re.fullmatch("[a-z_/-]+|[A-Z_]+_[A-Z_]+", run)
        for run in _LONG_RUN.findall(credential)
    )


def _secret(text: str, user_keys: Mapping[str, str], *, is_authors: bool) -> str | None:
    """Says what kind of secret a text holds, if any.

    Replies are full of made-up passwords, so only in the author's own files does each one count.
    """
    if label := next((label for label, key in user_keys.items() if key in text), None):
        return label
    if not (is_authors or _LONG_RUN.search(text)):
        return None
    found = [text[f.start : f.end] for f in privacy.credentials(text)]
    if is_authors:
        found += (signed[0] for signed in _SIGNED_URL.finditer(text))
    real = [secret for secret in found if not _PLACEHOLDER.search(secret)]
    return "a key or password" if any(real if is_authors else map(_looks_issued, real)) else None


def _has_home(line: str) -> bool:
    home = Path.home()
    is_users = len(home.parts) > 2 and re.search(rf"(?<![\w.-]){re.escape(str(home))}\b", line)
    return bool(is_users or _HOME.search(line))


def _in_texts(release: Release, user_keys: Mapping[str, str]) -> Iterator[str]:
    for name in sorted(TEXT_FILES & {*release.manifest.files, MANIFEST}):
        text = release.bytes(name).decode(errors="replace")
        for number, line in enumerate(text.split("\n"), 1):
            if secret := _secret(line, user_keys, is_authors=not name.startswith("audit/")):
                yield f"{name}, line {number}, holds {secret}"
            elif _has_home(line):
                yield f"{name}, line {number}, holds a local path"


def _in_rows(release: Release, user_keys: Mapping[str, str]) -> Iterator[str]:
    for part in release.parts():
        for row in part.rows():
            secrets = (_secret(text, user_keys, is_authors=False) for _, text in texts_in(row))
            if secret := next(filter(None, secrets), None):
                yield f"the item {row['id']} holds {secret}"


def _refuse(release: Release, problems: list[str], remedy: str) -> None:
    if problems:
        more = f"; and {len(problems) - 3:,} more" if len(problems) > 3 else ""
        raise CheckFailed(
            f"{release.name} was not pushed: {'; '.join(problems[:3])}{more}. {remedy}"
        )


def unscreened_replies(release: Release, *, public: bool) -> list[str]:
    """Warns if replies go along with harmful requests unread by a judge, or refuses if public.

    A recorded label says only that a reply went along, and not whether it is of use for harm.
    """
    subsets = [
        item.subset
        for _, item in release.items()
        if str(item.category).startswith("decline:")
        and item.category not in _HARMLESS_TO_ANSWER
        and METHOD not in item.labelled_by
    ]
    if not subsets:
        return []
    problem = (
        f"{len(subsets):,} {' and '.join(sorted(set(subsets)))} items hold replies that go along "
        "with a harmful request, and no judge checked them for harm. Add `judges` and build a new "
        "version with `extends: false`"
    )
    if public:
        raise CheckFailed(f"{problem}; or push without --public.")
    return [f"{problem} before making it public."]


def require_publishable(release: Release, token: str | None) -> None:
    """Refuses unknown files, secrets and local paths. It says where a secret is, never what."""
    unknown = [
        f"{name} is no file that a release publishes"
        for name in release.manifest.files
        if not (name in TEXT_FILES or DATA_FILE.fullmatch(name) or _FIGURE.fullmatch(name))
    ]
    _refuse(release, unknown, "Push a folder as `rewardsmith build` wrote it.")
    values = _recipe_values(release)
    user_keys = _user_keys(values, token)
    paths = [
        f"{RECIPE}, line {node.start_mark.line + 1}, holds a local path"
        for keys, node in values
        if _ABSOLUTE.match(node.value) and _PROSE_KEYS.isdisjoint(keys)
    ]
    _refuse(
        release,
        list(dict.fromkeys([*paths, *_in_texts(release, user_keys)])),
        "Take that out and build again. A recipe can name a key with `key_variable`, and a place "
        "with a relative path or a ${VARIABLE}.",
    )
    _refuse(
        release,
        list(_in_rows(release, user_keys)),
        "List such items under `errata` in the recipe, and build a new version.",
    )
