"""The route that the recorded robot drove, read a little ahead of the replay."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from astar_planner.base.geometry import Pose
from astar_planner.errors import PlanningError
from astar_planner.replay.bag import Bag, Entry
from astar_planner.replay.topics import Topics
from astar_planner.sensing import from_ros
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.settings import SensingSettings

SPACING = 0.02  # m; closer samples would add up a standing robot's jitter
JUMP, FASTEST = 1.0, 5.0  # m and m/s; a longer step is the localiser's, and not driven


class Sample(NamedTuple):
    time: float
    metres: float  # driven until then
    pose: Pose


def take_pose(localisation: Localisation, topics: Topics, entry: Entry) -> list[Notice]:
    """Add a message of TF or odometry. Gives what was wrong with it."""
    if entry.topic == topics.odom:
        return from_ros.take_odometry(localisation, entry.message)
    notices = []
    for each in entry.message.transforms:
        place, turn = each.transform.translation, each.transform.rotation
        notices += from_ros.take_transform(
            localisation,
            from_ros.seconds(each.header.stamp),
            each.header.frame_id,
            each.child_frame_id,
            (place.x, place.y, place.z),
            (turn.x, turn.y, turn.z, turn.w),
            static=entry.topic == topics.tf_static,
        )
    return notices


class Route:
    """It keeps only the samples from `here` to the farthest one asked for.

    Raises ValueError if the bag never places the robot in the map's `frame`.
    """

    def __init__(self, bag: Bag, topics: Topics, frame: str, settings: SensingSettings) -> None:
        self._samples = _samples(bag, topics, frame, settings)
        self.first = next(self._samples)
        self.known = deque([self.first])

    @property
    def here(self) -> Sample:
        return self.known[0]

    def advance(self, time: float) -> None:
        while (len(self.known) > 1 or self._read_on()) and self.known[1].time <= time:
            self.known.popleft()

    def ahead(self, metres: float) -> Sample:
        """Where the robot was after that many more metres, or at the end."""
        target = self.here.metres + metres
        while self.known[-1].metres < target and self._read_on():
            pass
        return next((each for each in self.known if each.metres >= target), self.known[-1])

    def _read_on(self) -> bool:
        if sample := next(self._samples, None):
            self.known.append(sample)
        return sample is not None


def _samples(bag: Bag, topics: Topics, frame: str, settings: SensingSettings) -> Iterator[Sample]:
    now, fault = bag.start, ""
    localisation = Localisation(lambda: now)
    kept = latest = None
    for entry in bag.entries(topics.poses):
        now = entry.time
        take_pose(localisation, topics, entry)
        try:
            pose = localisation.robot(frame, settings.base_frame, settings.pose_timeout).pose
        except PlanningError as error:
            fault = str(error).partition(";")[0]
            continue
        step = math.dist(pose[:2], kept.pose[:2]) if kept else math.inf
        driven = step if latest and step <= JUMP + FASTEST * (now - latest.time) else 0.0
        latest = Sample(now, kept.metres + driven if kept else 0.0, pose)
        if step >= SPACING:
            yield (kept := latest)
    if latest is None:
        raise ValueError(
            bag.damage
            or f"{bag.path} has {fault}. Record /tf and /tf_static with the localiser running, "
            "or pass --robot-base-frame"
        )
    if latest is not kept:
        yield latest
