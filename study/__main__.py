"""Runs the study and writes its report. Repeating the command resumes it."""

import argparse
import os
import sys
from pathlib import Path

from study import data, report
from study.schedule import jobs, run
from study.steps import Study


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m study", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("study/out"))
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    corpus = Path(os.environ.get("REWARDSMITH_DATA", "")).absolute()
    if not (corpus / "train").is_dir():
        sys.exit(f"{corpus} has no folder train. Set REWARDSMITH_DATA to the public corpora.")
    study = Study(corpus, given.out.absolute())
    data.prepare(corpus, study.out / "data")
    if failed := run(study, jobs(), given.workers):
        sys.exit(f"These jobs failed: {', '.join(failed)}. Mend the cause, and repeat the command.")
    print(f"The report is {report.write(study)}")


if __name__ == "__main__":
    main()
