"""Says which Rewardsmith this is."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.2.0"


@cache
def code_digest() -> str:
    """Hashes the package's files, so that no stage's rows are reused after the code has changed."""
    paths = sorted(Path(__file__).parent.rglob("*"))
    sources = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
