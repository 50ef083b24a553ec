"""A log's poses, in the form that a plain folder reads."""

from voxtide.core.log import Log


def poses_text(log: Log) -> str:
    """Return a poses.txt: each frame's `world_from_ego` as 12 numbers that read back exactly."""
    rows = (log.ego_pose(index)[:3].ravel().tolist() for index in range(len(log)))
    return "".join(" ".join(map(repr, row)) + "\n" for row in rows)
