"""Says which Rewardsmith this is."""

import hashlib
from pathlib import Path

__version__ = "0.2.0"


def _digest_of_files() -> str:
    paths = sorted(Path(__file__).parent.rglob("*"))
    sources = (path for path in paths if "__pycache__" not in path.parts and path.is_file())
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


CODE_DIGEST = _digest_of_files()
"""Of the package as it was loaded. No stage's rows are reused once this has changed."""
