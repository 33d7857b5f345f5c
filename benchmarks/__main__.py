"""Run the benchmarks, or the named ones, and keep their figures in benchmarks/out/NAME.json."""

import argparse
import json
import subprocess
import sys

from benchmarks import (
    accuracy,
    cluster,
    exports,
    injection,
    items,
    left_out,
    scale,
    scoring,
    serving,
    skills,
    speed,
)
from benchmarks.common import OUT

PARTS = {
    "left-out": left_out.run,
    "exam": accuracy.ours,
    "exam-peers": accuracy.others,
    "chats": accuracy.chats,
    "lexical-speed": speed.lexical,
    "full-speed": speed.full,
    "first-audit-speed": speed.first_audit,
    "dedupe-speed": speed.dedupe,
    "server-speed": serving.slots,
    "needle-speed": injection.speed,
    "scoring-speed": scoring.speed,
    "item-speed": items.speed,
    "skill-speed": skills.savings,
    "lexical-scale": scale.lexical,
    "build-scale": scale.building,
    "dedupe-scale": scale.dedupe,
    "dedupe-skew-scale": scale.dedupe_skew,
    "full-scale": scale.full,
    "reference-scale": scale.references,
    "cluster-scale": cluster.run,
    "wrong-labels": items.wrong_labels,
    "exports": exports.loaders,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="NAME", help=", ".join(PARTS))
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - PARTS.keys():
    parser.error(f"there is no benchmark {min(unknown)}. Choose from {', '.join(PARTS)}.")
OUT.mkdir(exist_ok=True)
if len(chosen) > 1:
    # A child's peak memory starts at its parent's, which an earlier benchmark would have raised.
    failed = [name for name in chosen if subprocess.call([sys.executable, "-m", __package__, name])]
    if failed:
        sys.exit(f"These benchmarks failed, for the reasons above: {', '.join(failed)}.")
else:
    (name,) = chosen
    figures = json.dumps(PARTS[name](), indent=1)
    (OUT / f"{name}.json").write_text(figures + "\n")
    if name.endswith(("speed", "scale", "labels")):
        print(f"\n{name}: {figures}", flush=True)
