"""Two small releases, and altered copies of them whose manifests still vouch for every file."""

import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.written_releases import tied, write_release


def build_ties(folder, version, prompts):
    """Writes a release of so many Ties pairs. Those after the eighth are in dev."""
    seeds = {"test": range(prompts)[:8], "dev": range(8, prompts)}
    rows = {("default", split): tied(held) for split, held in seeds.items() if held}
    return write_release(folder, "ties", version, rows)


def build_second(folder):
    return build_ties(folder, "2.0.0", 4)


def contents(release):
    paths = (path for path in release.rglob("*") if path.is_file())
    return {path.relative_to(release).as_posix(): path.read_bytes() for path in paths}


def altered(release, target, files=None, **keys):
    """A file given as None is removed."""
    manifest = json.loads((release / "manifest.json").read_text()) | keys | {"files": {}}
    for name, content in (contents(release) | (files or {})).items():
        if content is not None and name != "manifest.json":
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content.encode() if isinstance(content, str) else content)
            manifest["files"][name] = hashlib.sha256((target / name).read_bytes()).hexdigest()
    (target / "manifest.json").write_text(json.dumps(manifest, indent=1))
    return target


def parquet(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def with_reply(shard, text):
    """The shard with this among its first item's replies, and that item's id."""
    table = pq.read_table(shard)
    rows = table.to_pylist()
    rows[0]["rejected"][-1] = text
    return parquet(pa.Table.from_pylist(rows, table.schema)), rows[0]["id"]
