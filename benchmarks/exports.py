"""Do the published `rewardbench` and `trl` packages read our exports as we wrote them?

The release is `REWARDSMITH_RELEASE`, or else that of `make public`, or else the sample, built anew.
"""

import json
import os
import site
import subprocess
import sys
import venv
from dataclasses import asdict
from pathlib import Path

import rewardsmith
from benchmarks.common import OUT, fresh
from rewardsmith.release.reader import Release

# rewardbench pins transformers 4.51, so it needs an environment of its own. That one borrows torch
# and the rest from ours.
_PINS = (
    "rewardbench==0.1.4",
    "transformers==4.51.0",
    "tokenizers>=0.21,<0.22",
    "huggingface-hub==0.36.0",
    "datasets==3.6.0",
    "trl==0.17.0",
    "accelerate",
    "fschat",
    "psutil",
    "sentencepiece",
)
_EXPORTS = {
    "folder": "rewardbench2",
    "lines.jsonl": "rewardbench2-jsonl",
    "pairs": "rewardbench1",
    "chats.jsonl": "rewardbench-cli",
    "trl.jsonl": "trl",
}
_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_DATASETS_OFFLINE": "1"}


def _release():
    root = OUT.parents[1]
    return (
        os.environ.get("REWARDSMITH_RELEASE")
        or min(root.glob("releases/public/*"), default=None)
        or rewardsmith.build(root / "dataset_cards/sample/recipe.yaml", fresh("sample")).release
    )


def _python():
    folder = OUT / "rewardbench-venv"
    python, stamp = folder / "bin" / "python", folder / "pins.txt"
    if not stamp.exists() or stamp.read_text() != str(_PINS):
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", *_PINS], check=True)
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        stamp.write_text(str(_PINS))
    return python


def loaders():
    release, folder = _release(), fresh("exports")
    for name, format in _EXPORTS.items():
        rewardsmith.export(release, folder / name, format=format, split="test")
    items = [asdict(item) for split, item in Release.open(release).items() if split == "test"]
    (folder / "expected.json").write_text(json.dumps(items))
    done = subprocess.run(
        [_python(), "-P", Path(__file__).with_name("upstream_loaders.py")],
        cwd=folder,
        env=os.environ | _OFFLINE | {"HF_HOME": str(folder / "hub")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    figures = json.loads((folder / "figures.json").read_text())
    print(f"\nexports: {json.dumps(figures, indent=1)}", flush=True)
    return figures
