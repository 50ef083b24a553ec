"""One pass over a bag: its poses whole, and of clouds and pictures only the headers."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxtide.core.arrays import I64
from voxtide.readers.bag import messages, names
from voxtide.readers.bag.messages import frame_name, header_of
from voxtide.readers.bag.recording import Recording, Topic
from voxtide.readers.bag.tf import Link


@dataclass(frozen=True, eq=False)
class Stream:
    """A topic's messages in one frame, by stamp. Several sensors may share a topic."""

    topic: Topic
    frame: str
    stamps_ns: I64
    rows: I64
    repeats: int
    """How many were left out for having an earlier one's stamp."""
    unstamped: int

    def __str__(self) -> str:
        return f"{self.topic.name} (frame {self.frame or 'unnamed'}, {len(self.rows)} messages)"


class Survey:
    """Streams of clouds and pictures, tf's links, and those of odometry and pose topics."""

    def __init__(self, bag: Recording, clouds: list[Topic], images: list[Topic]) -> None:
        self._bag = bag
        self._links: dict[tuple[Topic, str, str], Link] = {}
        poses = bag.of_type(messages.TF, messages.ODOMETRY, *messages.POSES)
        whole = dict.fromkeys(clouds + images, False)
        whole |= {topic: True for topic in poses if not names.is_command(topic.name)}
        stamps = {topic: np.zeros(len(topic), np.int64) for topic in clouds + images}
        rows: dict[tuple[Topic, str], list[int]] = defaultdict(list)
        for topic, row, message in bag.scan(whole):
            if topic in stamps:
                stamps[topic][row] = message.stamp_ns
                rows[topic, message.frame].append(row)
            else:
                self._add_poses(topic, row, message)
        # A node with nothing to report may send a blank message among its real ones.
        framed = {topic for topic, frame in rows if frame}
        keys = [key for key in rows if key[1] or key[0] not in framed]
        keys.sort(key=lambda key: (key[0].name, key[1]))
        streams = [_stream(*key, stamps[key[0]], np.sort(rows[key])) for key in keys]
        self.clouds = [stream for stream in streams if stream.topic in clouds]
        self.images = [stream for stream in streams if stream.topic in images]

    def links(self, *types: str) -> list[Link]:
        """Return the links on topics of these types. A bare pose's has no child."""
        return [link for key, link in self._links.items() if key[0].type in types and link.values]

    def _add_poses(self, topic: Topic, row: int, message: Any) -> None:
        if topic.type == messages.TF:
            for each in message.transforms:
                self._add(topic, row, each, each.transform.translation, each.transform.rotation)
        else:
            pose = getattr(message.pose, "pose", message.pose)  # inside its covariance
            self._add(topic, row, message, pose.position, pose.orientation)

    def _add(self, topic: Topic, row: int, stamped: Any, position: Any, rotation: Any) -> None:
        stamp_ns, parent = header_of(stamped)
        child = frame_name(getattr(stamped, "child_frame_id", ""))
        key = topic, parent or "odom", child
        if key not in self._links:
            self._links[key] = Link(str(self._bag.path), topic.name, *key[1:])
        self._links[key].add(stamp_ns or int(topic.received_ns[row]), position, rotation)


def _stream(topic: Topic, frame: str, all_stamps_ns: I64, rows: I64) -> Stream:
    stamps_ns, received_ns = all_stamps_ns[rows], topic.received_ns[rows]
    if len(rows) > 2 and not np.ptp(stamps_ns):  # a driver that stamps only once
        stamps_ns = np.zeros_like(stamps_ns)
    unstamped = stamps_ns == 0
    # The headers may be on another clock than the recorder, such as a simulator's.
    delays_ns = np.sort((received_ns - stamps_ns)[~unstamped])
    delay_ns = delays_ns[len(delays_ns) // 2] if len(delays_ns) else 0
    stamps_ns = np.where(unstamped, np.maximum(received_ns - delay_ns, 0), stamps_ns)
    stamps_ns, first = np.unique(stamps_ns, return_index=True)
    return Stream(
        topic, frame, stamps_ns, rows[first], len(rows) - len(first), int(unstamped.sum())
    )
