"""`voxtide score`."""

import json as json_module
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from voxtide.cli.flags import (
    Json,
)
from voxtide.cli.progress import progress_bar, tell

THRESHOLD_FAILED = 3


def score_command(
    prediction: Path,
    truth: Path,
    /,
    *,
    json: Json = False,
    out: Path | None = None,
    split: str | None = None,
    poses: Path | None = None,
    compare: Path | None = None,
    mask: Literal["camera", "lidar", "observed", "none"] | None = None,
    require: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    workers: int | None = None,
) -> None:
    """Score a prediction: its benchmark's official numbers, and those that a safety case needs.

    Parameters
    ----------
    prediction
        A folder, zip or file of predictions, or an output folder.
    truth
        A benchmark's labels, or an output folder. Its format chooses the rule.
    out
        Also write the report as one offline .html page.
    split
        train, val, or a text file of scene names. By default, the scenes that are predicted.
    poses
        Occ3D's annotations.json, a nuScenes root or SemanticKITTI's, if not beside the truth.
    compare
        A second prediction of the same frames.
    mask
        The voxels that count in IoU and mIoU. By default, the benchmark's own.
    require
        Thresholds such as "miou>=30" "false_free<2". Exits with 3 if one is not met.
    workers
        Threads. By default, one for each core, up to eight.
    """
    with progress_bar("Scoring") as progress:
        from voxtide.jobs.score import score

        result = score(
            prediction,
            truth,
            out=out,
            split=split,
            poses=poses,
            compare=compare,
            mask=mask,
            require=require or (),
            workers=workers,
            progress=progress,
        )
    if json:
        print(json_module.dumps(result, indent=2, allow_nan=False))
    else:
        _print_tables(result, out)
    if failed := [each["text"] for each in result["requirements"] if not each["passed"]]:
        tell(f"not met: {', '.join(failed)}")
        sys.exit(THRESHOLD_FAILED)


def _print_tables(result: dict[str, Any], page: Path | None) -> None:
    from rich.console import Console

    from voxtide.view.report import terminal

    Console().print(terminal(result))
    if page:
        print(f"\nThe report is in {page}")
