"""Records what this user has chosen to run, in their cache, as any folder may be a stranger's."""

from contextlib import suppress

from rewardsmith.storage import files
from rewardsmith.text.hashing import digest


def _url(facts: tuple[object, ...]) -> str:
    return files.join(files.user_cache(), "trusted", digest(*facts))


def record(*facts: object) -> None:
    with suppress(OSError):  # without the record, a later command only asks for more
        files.write_bytes(_url(facts), b"")


def is_recorded(*facts: object) -> bool:
    return files.exists(_url(facts))
