"""Tells a server that moved from another one that serves other weights under the same name.

Stored results are filed by a model's name and revision. A work folder also keeps one request with
its answer, and repeats it at an address that is new or that lists other weights. Another server
gets a revision of its own, and with it its own results.
"""

import os
import re
import time
from collections.abc import Callable, Coroutine, Set
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.models import blocking
from rewardsmith.models.remote import http
from rewardsmith.models.remote.failures import RequestFailed
from rewardsmith.schemas.models import Endpoint
from rewardsmith.storage import files, sealed
from rewardsmith.text.hashing import digest

FORMAT_VERSION = 1
MOVED_FROM = "REWARDSMITH_MOVED_FROM"
_LISTING_SECONDS = 5
_CLOCK_SLACK = 600  # seconds by which a server's clock may differ from ours

Listing = dict[str, Any]


class Sample(NamedTuple):
    request: Any
    answer: Any
    served_by: str


Probe = Callable[[Any], Coroutine[Any, Any, Sample]]
"""Sends a sample's request to the server in question."""
Renamed = Literal["no", "folder", "yes"]
"""Whether two names of weights differ. `a/final` and `b/final` may be copies, or two runs' ends."""
Comparison = Callable[[Any, Any, Renamed], bool | None]
"""From an old answer and a new one: the same weights, others, or None if that is unclear."""


def _url(cache_root: str, kind: str, *key: object) -> str:
    return files.join(cache_root, f"servers-v{FORMAT_VERSION}", f"{kind}-{digest(*key)[:24]}.json")


def has_met_servers(cache_root: str) -> bool:
    return bool(files.names_in(files.parent(_url(cache_root, ""))))


def is_apart(revision: str) -> bool:
    """Whether a revision is one that `Servers` made, for a later server of its name."""
    return bool(re.search(r"server-[0-9a-f]{8}$", revision))


def _sample(url: str) -> Sample | None:
    return Sample(**stored) if (stored := sealed.read(url)) else None


def _renamed(*names: tuple[str | None, str | None]) -> Renamed:
    differing = [(old, new) for old, new in names if old and new and old != new]
    if any(files.basename(old) != files.basename(new) for old, new in differing):
        return "yes"
    return "folder" if differing else "no"


def _bare(url: str) -> str:
    return url.rstrip("/").removesuffix("/classify").removesuffix("/v1")


def _vouched() -> list[str]:
    return [_bare(url) for url in os.environ.get(MOVED_FROM, "").split()]


class Witness:
    """Keeps each model's first answer, and notices when later ones name other weights."""

    def __init__(self, cache_root: str, url: str) -> None:
        self._root, self._address = cache_root, url
        self._samples = dict[str, Sample]()

    def observe(self, name: str, revision: str | None, new: Sample, output: object = None) -> None:
        url = _url(self._root, "sample", name, revision, output)
        kept = self._samples.get(url) or _sample(url)
        if not kept or (new.served_by and not kept.served_by):
            kept = (kept or new)._replace(served_by=new.served_by)
            with suppress(OSError):  # the answer itself is not stored yet, and matters more
                sealed.write(url, kept._asdict())
        self._samples[url] = kept
        if _renamed((kept.served_by, new.served_by)) == "yes" and not _vouched():
            sealed.write(_url(self._root, "doubt", name, self._address), {"url": self._address})
            raise RunInterrupted(
                f"'{name}' at {self._address} now answers as '{new.served_by}', and the stored "
                f"results are those of '{kept.served_by}'. Run the command again to start afresh "
                f"with the new one, or set {MOVED_FROM}={self._address} to count both as one model."
            )


def listing(endpoint: Endpoint, path: str, name: str) -> Listing:
    """Returns what a server's list of models says of the weights behind a name."""
    with suppress(RequestFailed, InputError, LookupError, TypeError, AttributeError, ValueError):
        quick = endpoint.model_copy(update={"timeout": min(endpoint.timeout, _LISTING_SECONDS)})
        listed = blocking.run(http.listed_models(quick, path))
        # llama.cpp answers to any name, and lists the file that it loaded.
        (entry,) = [model for model in listed if model["id"] in (name, f"{name}:latest")] or listed
        weights = str(entry.get("root") or entry["id"]).removesuffix(":latest").rstrip("/")
        found = {"weights": weights, "meta": entry.get("meta")}
        # Ollama gives the time at which a model was made, and other servers the time of day.
        is_dated = abs(time.time() - entry.get("created", 0)) > _CLOCK_SLACK
        if is_dated and not (entry.get("root") or entry.get("meta")):
            found["created"] = entry.get("created")
        return {key: value for key, value in found.items() if value}
    return {}


class Servers:
    """The servers that a work folder has met under one name and revision."""

    def __init__(
        self, cache_root: str, name: str, revision: str | None, output: object = None
    ) -> None:
        self._root, self._name, self._revision, self._output = cache_root, name, revision, output
        self._url = _url(cache_root, "visits", name, revision, output)
        self._visits: list[dict[str, Any]] = (sealed.read(self._url) or {}).get("visits", [])

    def _latest(self, *urls: str) -> dict[str, Any] | None:
        return next((visit for visit in self._visits[::-1] if _bare(visit["url"]) in urls), None)

    def _sample_url(self, revision: str | None) -> str:
        return _url(self._root, "sample", self._name, revision, self._output)

    def presumed_revision(self, url: str) -> str | None:
        """Returns the likely revision without asking the server, as for an estimate."""
        known = self._latest(*_vouched()) or self._latest(_bare(url))
        return known["revision"] if known else self._revision

    def revision(
        self,
        url: str,
        listed: Listing,
        probe: Probe,
        compare: Comparison,
        taken: Set[str | None] = frozenset(),
    ) -> str | None:
        """Returns the revision of this server's results. Others in this run have those `taken`."""
        doubt, here = _url(self._root, "doubt", self._name, url), self._latest(_bare(url))
        before = here["listing"] if here else {}
        is_unchanged = all(before[key] == listed[key] for key in before.keys() & listed.keys())
        revision: str | None
        if vouched := self._latest(*_vouched()):
            revision = vouched["revision"]
            if kept := _sample(self._sample_url(revision)):  # it may have another name now
                sealed.write(self._sample_url(revision), kept._replace(served_by="")._asdict())
        elif here and is_unchanged and not files.exists(doubt):
            revision = here["revision"]
        else:
            revision = self._probed(url, listed, probe, compare, taken)
        listed = before | listed if is_unchanged else listed
        if (visit := {"url": url, "revision": revision, "listing": listed}) != here:
            self._visits = [*(other for other in self._visits if other != visit), visit]
            sealed.write(self._url, {"visits": self._visits})
        files.remove(doubt)
        return revision

    def _probed(
        self, url: str, listed: Listing, probe: Probe, compare: Comparison, taken: Set[str | None]
    ) -> str | None:
        first: dict[str, Any] = {"url": url, "revision": self._revision, "listing": {}}
        known: dict[str | None, Any] = {seen["revision"]: seen for seen in self._visits or [first]}
        answers, unclear = dict[str, Sample](), None
        for revision, visit in known.items():
            if not (kept := _sample(self._sample_url(revision))):
                continue
            if (asked := digest(kept.request)) not in answers:
                try:
                    answers[asked] = blocking.run(probe(kept.request))
                except RewardsmithError as error:
                    raise type(error)(f"{error} {self._if_moved(visit)}") from error
            new = answers[asked]
            listed_as = visit["listing"].get("weights"), listed.get("weights")
            renamed = _renamed((kept.served_by, new.served_by), listed_as)
            if verdict := compare(kept.answer, new.answer, renamed):
                return revision
            unclear = visit if verdict is None else unclear
        if unclear:
            raise InputError(
                f"A probe could not tell whether '{self._name}' at {url} has the weights that gave "
                f"the stored results. {self._if_moved(unclear)} If it has others, give it a new "
                "`revision`, or use another work folder."
            )
        if not answers and self._revision not in taken:
            return self._revision
        label = f"server-{digest(url, list(answers.values()))[:8]}"
        revision = f"{self._revision}+{label}" if self._revision else label
        for new in list(answers.values())[:1]:  # so that one probe tells all of them apart
            sealed.write(self._sample_url(revision), new._asdict())
        return revision

    def _if_moved(self, visit: dict[str, Any]) -> str:
        url = visit["url"]
        return f"If it is the '{self._name}' that was at {url}, set {MOVED_FROM}={url}."


def note_for(name: str, url: str, revision: str | None) -> str:
    return (
        f"'{name}' at {url} is not the first server of that name here. Its results are kept "
        f"apart, as revision {revision}."
    )
