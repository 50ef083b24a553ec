"""Where things lie in a saved log."""

from pathlib import Path

RIG, POSES, TIMES = "rig.toml", "poses.txt", "times.txt"
BOXES = "boxes.csv"
LIDARS, CAMERAS = "lidars", "cameras"
"""They hold a folder for each sensor. The first LiDAR's files are at the top instead."""
SUFFIXES = {"scans": ".bin", "labels": ".label", "images": ".png", "masks": ".png", "depth": ".npy"}
MARK = "# Written by voxtide.\n"
"""The rig's first line, which tells a log that may be replaced from a user's own."""
NAMES = (RIG, POSES, TIMES, BOXES, LIDARS, CAMERAS, "scans", "labels")


def frame_file(place: str, kind: str, number: int) -> str:
    """Return the path of one of a sensor's files, from the log's folder."""
    return f"{place}{kind}/{number:06d}{SUFFIXES[kind]}"


def is_saved_log(folder: Path) -> bool:
    """Return whether the folder's rig is one that the writer made."""
    if not (folder / RIG).is_file():
        return False
    with (folder / RIG).open(errors="replace") as file:
        return file.readline(len(MARK)) == MARK


def saved_files(folder: Path) -> set[str]:
    """Return the files of a saved log, without any that its user has added."""
    names = {name for name in NAMES if (folder / name).is_file()}
    sensors = [f"{LIDARS}/*/", f"{CAMERAS}/*/"]
    for kind, suffix in SUFFIXES.items():
        for place in sensors + [""] * (kind in NAMES):
            paths = folder.glob(f"{place}{kind}/{'[0-9]' * 6}*{suffix}")
            names |= {p.relative_to(folder).as_posix() for p in paths if p.stem.isdecimal()}
    return names
