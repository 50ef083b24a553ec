"""Frames, and the transforms that tie them."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose, invert, poses_from_quaternions
from voxtide.core.trajectory import Trajectory
from voxtide.readers.bag import names
from voxtide.readers.sound import is_pose


@dataclass
class Link:
    """The samples of one `parent_from_child`, packed as they are read."""

    bag: str
    topic: str
    parent: str
    child: str
    times_ns: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, time_ns: int, position: Any, rotation: Any) -> None:
        """Keep a sample, unless it is no pose: tf drops NaN and zero quaternions too."""
        row = position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w
        if is_pose(row):
            self.times_ns.append(time_ns)
            self.values.extend(row)

    @property
    def rows(self) -> F64:
        """(N, 7): x, y, z and a quaternion x, y, z, w."""
        return np.frombuffer(self.values).reshape(-1, 7)

    @property
    def moves(self) -> bool:
        """Whether it changes. What is static is often sent again and again on /tf."""
        return not self.topic.endswith("tf_static") and bool(np.ptp(self.rows, axis=0).max() > 1e-9)

    @property
    def locates(self) -> bool:
        """Whether it moves, or has a standing vehicle where no placeholder would put it."""
        if self.topic.endswith("tf_static"):
            return False
        grounds = names.is_fixed(self.parent) != names.is_fixed(self.child)
        return self.moves or (grounds and bool(self.rows[-1, :2].any()))

    def resolve(self) -> Trajectory | F64:
        """Return its poses over time, or the one that always holds."""
        name = f"{self.bag}: {self.topic} ({self.parent} to {self.child})"
        if not self.locates:
            return as_pose(poses_from_quaternions(self.rows[-1:, :3], self.rows[-1:, 3:])[0], name)
        poses = poses_from_quaternions(self.rows[:, :3], self.rows[:, 3:])
        return Trajectory(np.array(self.times_ns), poses, name)


@dataclass(frozen=True)
class Chain:
    """`target_from_source` at any time."""

    steps: tuple[tuple[Trajectory | F64, bool], ...] = ()
    """Each transform from the target to the source, and whether it is walked backwards."""

    @property
    def trajectories(self) -> list[Trajectory]:
        """The steps that depend on time."""
        return [step for step, _ in self.steps if isinstance(step, Trajectory)]

    def covers(self, time_ns: int) -> bool:
        """Return whether `at` has a pose for this time."""
        return all(trajectory.covers(time_ns) for trajectory in self.trajectories)

    def at(self, time_ns: int) -> F64:
        """Return the 4x4 transform, or name the link that has none for this time."""
        pose = np.eye(4)
        for step, backwards in self.steps:
            link = step.at(time_ns) if isinstance(step, Trajectory) else step
            pose = pose @ (invert(link) if backwards else link)
        return pose

    def then(self, other: "Chain") -> "Chain":
        """Return `a_from_c`, where this is `a_from_b` and the other `b_from_c`."""
        return Chain(self.steps + other.steps)


class Tree:
    """Links, walked in either direction: real trees have inverted links and second parents."""

    def __init__(self, links: list[Link]) -> None:
        self._links: dict[str, dict[str, Link]] = defaultdict(dict)
        self._resolved: dict[int, Trajectory | F64] = {}
        for link in sorted(links, key=lambda link: (link.moves, len(link.times_ns))):
            self._links[link.parent][link.child] = self._links[link.child][link.parent] = link

    def paths(self, start: str, *, on_board: bool = False) -> dict[str, list[str]]:
        """Return the frames on the way to each frame, nearest first.

        With `on_board`, no path enters a fixed frame, so none leads to another vehicle.
        """
        found, queue = {start: [start]}, [start]
        for frame in queue:
            for other in sorted(self._links.get(frame, ())):
                if other not in found and not (on_board and names.is_fixed(other)):
                    found[other] = [*found[frame], other]
                    queue.append(other)
        return found

    def links_on(self, path: list[str]) -> list[Link]:
        """Return the links between a path's frames."""
        return [self._links[a][b] for a, b in pairwise(path)]

    def ancestors(self, frame: str) -> list[str]:
        """Return a frame, its parent and so on to the root."""
        line = [frame]
        for child in line:
            links = self._links.get(child, {}).values()
            line += [
                link.parent for link in links if link.parent not in line and link.child == child
            ][:1]
        return line

    def chain(self, target: str, source: str) -> Chain:
        """Return `target_from_source`."""
        path = self.paths(target, on_board=True).get(source) or self.paths(target).get(source)
        if path is None:
            raise VoxtideError(f"No transform ties {target} to {source}. Record /tf_static too.")
        links = self.links_on(path)
        for link in links:
            if id(link) not in self._resolved:
                self._resolved[id(link)] = link.resolve()
        walked = zip(links, path, strict=False)
        return Chain(tuple((self._resolved[id(link)], link.child == at) for link, at in walked))
