"""Build versioned, decontaminated reward-model benchmarks.

The names in `__all__` are the whole public interface. Each is imported on first use, so that
importing the package loads neither Beam nor torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rewardsmith.errors import CheckFailed, InputError, RewardsmithError, RunInterrupted
from rewardsmith.version import __version__

if TYPE_CHECKING:
    from rewardsmith.decontam.detector import Detector
    from rewardsmith.pipelines.audit import audit
    from rewardsmith.pipelines.build import build
    from rewardsmith.pipelines.correlate import correlate
    from rewardsmith.pipelines.evaluate import evaluate
    from rewardsmith.pipelines.inject import inject
    from rewardsmith.pipelines.progress import Progress
    from rewardsmith.pipelines.rebuild import rebuild
    from rewardsmith.pipelines.skill import skill
    from rewardsmith.presets import init
    from rewardsmith.release.diff import diff
    from rewardsmith.release.export.write import export
    from rewardsmith.release.hub.push import push
    from rewardsmith.release.verify.checks import verify
    from rewardsmith.reviews.commands import review_export, review_import
    from rewardsmith.schemas.records import Match, Reference
    from rewardsmith.scoring.comparison import compare
    from rewardsmith.sources.inspection import inspect
    from rewardsmith.storage.ledger import explain
    from rewardsmith.verifiers.instructions.checks import check_instruction
    from rewardsmith.verifiers.maths.answers import check_answer

__all__ = [
    "CheckFailed",
    "Detector",
    "InputError",
    "Match",
    "Progress",
    "Reference",
    "RewardsmithError",
    "RunInterrupted",
    "__version__",
    "audit",
    "build",
    "check_answer",
    "check_instruction",
    "compare",
    "correlate",
    "diff",
    "evaluate",
    "explain",
    "export",
    "init",
    "inject",
    "inspect",
    "push",
    "rebuild",
    "review_export",
    "review_import",
    "skill",
    "verify",
]

_HOMES = {
    "Detector": "decontam.detector",
    "Match": "schemas.records",
    "Progress": "pipelines.progress",
    "Reference": "schemas.records",
    "audit": "pipelines.audit",
    "build": "pipelines.build",
    "check_answer": "verifiers.maths.answers",
    "check_instruction": "verifiers.instructions.checks",
    "compare": "scoring.comparison",
    "correlate": "pipelines.correlate",
    "diff": "release.diff",
    "evaluate": "pipelines.evaluate",
    "explain": "storage.ledger",
    "export": "release.export.write",
    "init": "presets",
    "inject": "pipelines.inject",
    "inspect": "sources.inspection",
    "rebuild": "pipelines.rebuild",
    "push": "release.hub.push",
    "review_export": "reviews.commands",
    "review_import": "reviews.commands",
    "skill": "pipelines.skill",
    "verify": "release.verify.checks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rewardsmith' has no attribute '{name}'")
    return getattr(import_module(f"rewardsmith.{_HOMES[name]}"), name)
