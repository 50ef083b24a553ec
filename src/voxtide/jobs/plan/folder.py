"""The files that a plan writes, and whether it may."""

import csv
import io
import math
from collections.abc import Iterable
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.planning.costmap import Costmap
from voxtide.store.claim import REMEDY, check_claim, earlier_result
from voxtide.store.files import naming, scratch_path
from voxtide.store.layout import META
from voxtide.store.meta import Meta, write_meta
from voxtide.store.writer import begin_result
from voxtide.view.plan.rows import Row

LIMITS, COSTMAPS = "limits.csv", "costmaps.mcap"


def check_folder(out: Path, source: Path, meta: Meta, overwrite: bool) -> None:
    """Raise unless a plan can go into `out` and lose nothing unasked."""
    if out.resolve().is_relative_to(source):
        raise VoxtideError(f"{out} is in the folder that is read. Choose an --out outside it.")
    if earlier := earlier_result(out):
        if earlier.command != meta.command:
            raise VoxtideError(f"{out} holds a result that is not a plan. Choose another --out.")
        if not overwrite and (other := earlier.options.get("source")) != str(source):
            raise VoxtideError(f"{out} holds the plan of {other}. {REMEDY}")
    check_claim(out, meta, overwrite)


def write_plan(
    out: Path, meta: Meta, contents: dict[str, bytes], costmaps: Iterable[Costmap]
) -> None:
    """Write every file under a hidden name first, so that a failure costs no earlier plan."""
    for name in meta.files:
        with naming(out / name):
            if name == COSTMAPS:
                from voxtide.exports.ros_bag import write_mcap

                write_mcap(costmaps, scratch_path(out / name))
            else:
                scratch_path(out / name).write_bytes(contents[name])
    begin_result(out, meta)
    for name in meta.files:
        scratch_path(out / name).replace(out / name)
    write_meta(meta, out / META)


def limits_csv(rows: Iterable[Row]) -> bytes:
    """Return the table. A number that is unknown or infinite is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(Row._fields)
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.3f}" if math.isfinite(value) else ""
    return int(value) if isinstance(value, bool) else value
