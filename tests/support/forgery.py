"""One small release, and ways to alter a copy of it while keeping its digests true."""

import json
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from rewardsmith.release import content, layout
from rewardsmith.release.reader import Release
from rewardsmith.storage import files
from tests.support.written_releases import constrained, swept, tied, write_release

TEST, DEV = (f"data/{split}-00000-of-00001.parquet" for split in layout.SPLITS)
NEEDLE, CONTROL = (f"{name}/test-00000-of-00001.parquet" for name in ("needle", "needle_control"))


@cache
def small_release(folder):
    """Precise IF in both splits, three Ties pairs, and needles. Copy it before changing it."""
    rows = {
        ("default", "test"): [*constrained(range(6)), *tied([1, 2])],
        ("default", "dev"): [*constrained([6, 7]), *tied([3])],
        ("needle", "test"): swept(range(2)),
        ("needle_control", "test"): swept(range(2), is_control=True),
    }
    return write_release(folder / "small", "sample", "1.0.0", rows)


def edit_manifest(release, change):
    manifest = json.loads((release / "manifest.json").read_text())
    change(manifest)
    (release / "manifest.json").write_text(json.dumps(manifest))


def vouch_for(release, *names):
    digests = {name: files.sha256(str(release / name)) for name in names}
    edit_manifest(release, lambda manifest: manifest["files"].update(digests))


def reseal(release, *names):
    vouch_for(release, *names)
    parts = Release.open(release).parts()
    digest = content.content_digest(d for p in parts for d in content.row_digests(p, p.read()))
    edit_manifest(release, lambda manifest: manifest.update(content_digest=digest))


def edit_table(release, name, change, seal=reseal):
    pq.write_table(change(pq.read_table(release / name)), release / name)
    seal(release, name)


def edit_row(release, name, change, prefix="", seal=reseal):
    """Update the first row whose id has the prefix with `change(row)`, and return that row."""
    table = pq.read_table(release / name)
    rows = table.to_pylist()
    row = next(row for row in rows if row["id"].startswith(prefix))
    row.update(change(row))
    edit_table(release, name, lambda _: pa.Table.from_pylist(rows, table.schema), seal)
    return row


def edit_card(release, change):
    card = (release / "README.md").read_text()
    assert change(card) != card
    (release / "README.md").write_text(change(card))
    vouch_for(release, "README.md")
