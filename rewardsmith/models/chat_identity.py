"""Gives each served chat model the revision under which its server's replies are stored."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from rewardsmith.models.client import Client, Session
from rewardsmith.models.protocols import Request
from rewardsmith.models.server_identity import (
    Renamed,
    Sample,
    ServedModel,
    ServerTest,
    has_met_servers,
)
from rewardsmith.schemas.models import ChatModel

T = TypeVar("T")
# Characters. Batching changes a server's rounding, so the same weights stray from a long reply.
_OPENING = 100
_VERDICT = re.compile(r"\[\[[^\[\]]*\]\]")


def with_revisions(settings: T, revision_of: Callable[[ChatModel], str | None]) -> T:
    """Copies a recipe, a model or several, with another revision on each served model."""

    def walk(value: Any) -> Any:
        if isinstance(value, ChatModel) and value.url:
            parts = {"revision": revision_of(value)}
        elif isinstance(value, BaseModel):
            parts = {name: walk(part) for name, part in value}
        else:
            return tuple(map(walk, value)) if type(value) is tuple else value
        changed = {name: part for name, part in parts.items() if part != getattr(value, name)}
        return value.model_copy(update=changed)

    copy: T = walk(settings)
    return copy


def identified(
    settings: T, client: Client, note: Callable[[str], None], *, dry_run: bool = False
) -> T:
    """Gives each served model the work folder's revision for it. A new address costs a probe."""
    root, cache = client.cache_root, client.cache()
    found = defaultdict[object, dict[str, str | None]](dict)
    # Replies that were stored with no record of their server stay with every server of their name.
    is_unrecorded = not (cache.is_empty or has_met_servers(root))

    def revision_of(model: ChatModel) -> str | None:
        url, name, known = str(model.url), model.served_as, found[model.served_as, model.revision]
        if url not in known:
            served = ServedModel(root, cache.backend(model).endpoint, name, model.revision)
            taken = set() if is_unrecorded else set(known.values())
            test = ServerTest("models", partial(_probe, model, client), _compare)
            known[url] = served.identify(test, note, dry_run, taken)
        return known[url]

    return with_revisions(settings, revision_of)


async def _probe(model: ChatModel, client: Client, asked: dict[str, Any]) -> Sample:
    settings = {"omit": tuple(asked["omit"]), "extra_body": asked["extra_body"], "context": None}
    request = Request.from_record(asked["request"])
    session = Session(replace(client, skip_failing=False))
    reply = await session.probe(model.model_copy(update=settings), request)
    return Sample(asked, reply.reasoning + reply.text, reply.served_by)


def _compare(old: str, new: str, renamed: Renamed) -> bool | None:
    """Judges whether two replies have one writer. Few servers repeat themselves exactly."""
    is_repeated = old == new and len(old) > _OPENING
    if renamed == "yes":
        return None if is_repeated else False
    agrees = old[:_OPENING] == new[:_OPENING] and _VERDICT.findall(old) == _VERDICT.findall(new)
    return (agrees if renamed == "no" else is_repeated) or None
