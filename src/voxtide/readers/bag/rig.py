"""Choose a bag's world and ego frames, and the source of the poses between them."""

from dataclasses import dataclass, replace

from voxtide.core.errors import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.readers.bag import messages, names
from voxtide.readers.bag.recording import Recording
from voxtide.readers.bag.survey import Stream, Survey
from voxtide.readers.bag.tf import Link, Tree
from voxtide.readers.bag.topics import ask_for_topic
from voxtide.readers.files import listed


@dataclass(frozen=True)
class Rig:
    """The frames in use. Without a world, the bag has no usable poses."""

    tree: Tree
    ego: str
    world: str | None

    def is_fixed(self, frame: str) -> bool:
        """Return whether a frame stays put in the world."""
        return frame == self.world or (frame != self.ego and names.is_fixed(frame))

    @property
    def pose_links(self) -> list[Link]:
        """The links that carry the ego's motion."""
        path = self.tree.paths(self.ego)[self.world] if self.world else []
        return [link for link in self.tree.links_on(path) if link.locates]


def find_rig(
    bag: Recording, survey: Survey, scans: list[Stream], options: ReadOptions, notes: list[str]
) -> Rig:
    """Return the rig that tf gives, with an odometry or pose topic's help if it needs one."""
    lead = max(scans, key=lambda stream: len(stream.rows))
    links = _own_links(bag, survey.links(messages.TF), scans)
    poses = _best_first(survey.links(messages.ODOMETRY, *messages.POSES), lead)
    ego, world = (
        name and messages.frame_name(name) for name in (options.ego_frame, options.world_frame)
    )
    known = {lead.frame} | {end for link in links + poses for end in (link.parent, link.child)}
    _require_known(bag, known - {""}, {"--ego-frame": ego, "--world-frame": world})
    plain = _rig(Tree(links), lead.frame, ego, world)
    if options.poses == "estimate" and plain and not plain.is_fixed(lead.frame):
        return replace(plain, world=None)
    for extra in [[], *([link] for link in _with_children(poses, plain, ego))]:
        rig = _rig(Tree(links + extra), lead.frame, ego, world)
        if rig and rig.world is not None:
            sources = " and ".join(sorted({link.topic for link in rig.pose_links})) or "tf"
            notes.append(
                f"The world frame is {rig.world} (--world-frame) and the ego frame is {rig.ego} "
                f"(--ego-frame), with poses from {sources}."
            )
            return rig
    if plain is None or world or plain.is_fixed(lead.frame):
        raise VoxtideError(
            f"{bag.path} has no transforms that tie {lead} to {ego or 'a vehicle'} and to "
            f"{world or 'the world'}. Record /tf and /tf_static, or change --topic, --ego-frame "
            "or --world-frame."
        )
    notes.append(_why_no_poses(plain, links + poses))
    return plain


def _own_links(bag: Recording, links: list[Link], scans: list[Stream]) -> list[Link]:
    """Return the links of the scans' own robot: robots in namespaces reuse frames' names."""
    spaces = {names.namespace(link.topic) for link in links} - {"/"}
    own = {space for space in spaces for scan in scans if scan.topic.name.startswith(space)}
    if len({space.split("/")[1] for space in own}) > 1:
        children = [{k.child for k in links if names.namespace(k.topic) == s} for s in own]
        if set.intersection(*children):
            ask_for_topic(bag, scans, "has clouds from several robots")
    kept = [link for link in links if names.namespace(link.topic) in {"/", *(own or spaces)}]
    if not own and len({link.child for link in kept if link.moves}) < len(
        {(link.child, names.namespace(link.topic)) for link in kept if link.moves}
    ):  # several robots, and nothing to say whose the scans are
        return [link for link in kept if names.namespace(link.topic) == "/"]
    return kept


def _best_first(poses: list[Link], lead: Stream) -> list[Link]:
    def merit(link: Link) -> tuple[bool, bool, bool, int]:
        shared = link.topic.split("/")[1] == lead.topic.name.split("/")[1]  # one robot's
        return shared, bool(link.child), names.is_continuous(link.parent), len(link.times_ns)

    return sorted(poses, key=merit, reverse=True)


def _with_children(poses: list[Link], plain: Rig | None, ego: str | None) -> list[Link]:
    """Return the links that name a child. A bare pose is the vehicle's, if it is the only one."""
    bare = [link for link in poses if not link.child and link.locates]
    if not ego and plain and names.base_rank(plain.ego) is not None:
        ego = plain.ego
    named = [replace(bare[0], child=ego)] if ego and len(bare) == 1 else []
    return [link for link in poses if link.child] + named


def _require_known(bag: Recording, known: set[str], given: dict[str, str | None]) -> None:
    for flag, frame in given.items():
        if frame and frame not in known:
            choices = listed(sorted(known))
            raise VoxtideError(f"{bag.path} has no frame {frame}. Give {flag} one of:{choices}")


def _rig(tree: Tree, frame: str, ego: str | None, world: str | None) -> Rig | None:
    """Return the rig around the clouds' frame, or None if no ego is tied to it."""
    ego = ego or _ego(tree, frame, world)
    if ego is None or ego not in tree.paths(frame):
        return None
    if world:
        return Rig(tree, ego, world if world in tree.paths(ego) else None)
    paths, root = tree.paths(ego), tree.ancestors(ego)[-1]
    worlds = [
        other
        for other, path in paths.items()
        if (names.is_fixed(other) or (other == root and names.base_rank(other) is None))
        and any(link.locates for link in tree.links_on(path))
    ]
    worlds.sort(key=lambda other: (not names.is_continuous(other), not names.is_fixed(other)))
    return Rig(tree, ego, next(iter(worlds), None))


def _ego(tree: Tree, frame: str, world: str | None) -> str | None:
    """Return the vehicle's frame, or else the highest that is rigid with the sensor."""
    is_fixed = frame == world or names.is_fixed(frame)
    paths = tree.paths(frame, on_board=not is_fixed)
    ranks = {other: rank for other in paths if (rank := names.base_rank(other)) is not None}
    best = [other for other, rank in ranks.items() if rank == min(ranks.values())]
    if is_fixed:  # nothing but there being one vehicle says whose these clouds are
        moving = [
            other
            for other, path in paths.items()
            if other != frame and not names.is_fixed(other) and tree.links_on(path)[-1].locates
        ]
        return (best or moving)[0] if len(best or moving) == 1 else None
    if best:
        return best[0]
    line = tree.ancestors(frame)
    for link in tree.links_on(line):
        if link.moves or link.parent == world or names.is_fixed(link.parent):
            return link.child
    return line[-1]


def _why_no_poses(rig: Rig, links: list[Link]) -> str:
    start = f"The ego frame is {rig.ego or 'the sensor'} (--ego-frame), and the bag has no poses"
    unused = next((link for link in links if link.moves and names.is_fixed(link.parent)), None)
    unused = unused or next((link for link in links if link.moves and not link.child), None)
    if unused is None:
        return f"{start} for it."
    if unused.child:
        return f"{start} for it: no transform ties it to {unused.child}, which {unused.topic} has."
    return (
        f"{start} for it: {unused.topic} does not say whose pose it is. If it is the only pose "
        "topic, name that frame with --ego-frame."
    )
