"""Feeds a bag to the real server, on the recorder's clock. Searches take no time on it."""

import math
from collections.abc import Callable

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.grid import Grid
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.replay.bag import Bag, Entry
from astar_planner.replay.route import Route, Sample, take_pose
from astar_planner.replay.tally import Episode, Tally
from astar_planner.replay.topics import Topics
from astar_planner.sensing import from_ros
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.notice import Notice
from astar_planner.sensing.transforms import Stamped, Transform
from astar_planner.sensing.view import Observation

TICK = 0.05  # s, about the period of the server's loop
SILENCE = 120.0  # s with no message, after which every timer has run out and the clock leaps
GOAL_AHEAD, GOAL_RENEWED = 10.0, 5.0  # m along the driven route
SAME_GOAL = 0.5  # m by which the end of a recorded path may shift
READERS: dict[str, Callable[..., Observation]] = {
    "LaserScan": from_ros.scan_from,
    "PointCloud2": from_ros.cloud_from,
}


class Player:
    """`scout` is the same bag, opened again to read the route ahead. `grid` replaces its map."""

    def __init__(
        self, bag: Bag, scout: Bag, topics: Topics, configuration: Configuration, grid: Grid | None
    ) -> None:
        self.now = bag.start
        self.scans: dict[str, from_ros.Message] = {}  # each lidar's last
        self._bag, self._topics, self._sources = bag, topics, configuration.sources
        self._frame, self._grid = ("map", grid) if grid else self._first_map()
        self.route = Route(scout, topics, self._frame, configuration.sensing)
        self._goal: Sample | None = None  # the one that stands in for recorded goals
        self._path_end = (math.inf, math.inf)
        self._stepped = self.now

        self.localisation = Localisation(lambda: self.now)
        self.tally = Tally(lambda: self.now)
        self.server = Server(self.tally, self.localisation, configuration, clock=lambda: self.now)
        self.server.set_map(self._frame, self._grid)

    def play(self, on_episode: Callable[[Episode], None], on_time: Callable[[float], None]) -> None:
        """`on_episode` is called as each hold-up begins, and `on_time` with the seconds played."""
        self._on_episode = on_episode
        self.server.settle()
        if not self.server.world.has_map:
            raise ValueError(
                "; ".join(self.tally.warnings.values()) or self.tally.latest.explanation
            )
        for entry in self._bag.entries(self._topics.all):
            leap_at = self.now + SILENCE
            while self._stepped + TICK < min(entry.time, leap_at):
                self._pass_to(self._stepped + TICK)
                self._step()
            self._pass_to(entry.time)
            self._deliver(entry)
            if entry.topic not in self._topics.poses or self.now > leap_at:
                self._step()
                on_time(self.now - self._bag.start)
        self.route.advance(self.now)

    def _first_map(self) -> tuple[str, Grid]:
        """A latched map is often recorded a little late, but the robot had it all along."""
        fault = ""
        for entry in self._bag.entries([self._topics.map]):
            try:
                frame = from_ros.frame_name(entry.message.header.frame_id)
                return frame or "map", from_ros.grid_from(entry.message)
            except ValueError as error:
                fault = f"the map on {entry.topic} is of no use: {error}; pass --map FILE"
        raise ValueError(self._bag.damage or fault)

    def _pass_to(self, time: float) -> None:
        """Time counts from the robot's first pose, since a recorder finds its topics one by one."""
        begin, self.now = max(self.now, self.route.first.time), time
        if time > begin and (self._goal or self._topics.goals):
            since_start, pose = begin - self._bag.start, self.route.here.pose
            if episode := self.tally.count(time - begin, since_start, begin, pose):
                self._on_episode(episode)

    def _step(self) -> None:
        self._stepped = self.now
        self.route.advance(self.now)
        if not self._topics.goals and self.now > self.route.first.time:
            self._keep_goal_ahead()
        self.server.settle()

    def _keep_goal_ahead(self) -> None:
        goal, status = self._goal, self.tally.latest
        given_up = status.failed and not status.active
        if goal and not given_up and goal.metres - self.route.here.metres > GOAL_RENEWED:
            return
        self._goal = self.route.ahead(GOAL_AHEAD)
        if self._goal is not goal or given_up:
            self.server.set_goal(Stamped(self._frame, Transform.from_pose(*self._goal.pose)))

    def _deliver(self, entry: Entry) -> None:
        topics, server = self._topics, self.server
        if entry.topic in topics.poses:
            for notice in take_pose(self.localisation, topics, entry):
                server.notify(notice)
        elif entry.topic in topics.sensors:
            self._observe(topics.sensors[entry.topic], entry.message)
        elif entry.topic == topics.goals:
            self._send_goal(entry.message)
        else:
            try:
                self._lay_grid(entry)
            except ValueError as error:
                server.notify(Notice.refusal(entry.topic, error, recurring=True))

    def _observe(self, name: str, message: from_ros.Message) -> None:
        frame, data_type = (
            from_ros.frame_name(message.header.frame_id),
            self._sources[name].data_type,
        )
        try:
            stamp = from_ros.seconds(message.header.stamp)
            self.server.observe(name, READERS[data_type](frame, stamp, message))
        except ValueError as error:
            self.server.refuse(name, frame, error)
        else:
            if data_type == "LaserScan":
                self.scans[name] = message

    def _send_goal(self, message: from_ros.Message) -> None:
        """No bag holds the goals of Nav2's actions, but its paths end at them."""
        if hasattr(message, "poses"):
            if not message.poses:
                return
            pose = message.poses[-1].pose
            before, self._path_end = self._path_end, (pose.position.x, pose.position.y)
            if math.dist(before, self._path_end) < SAME_GOAL and self.tally.latest.active:
                return
        else:
            pose = message.pose
        try:
            self.server.set_goal(from_ros.stamped_from(message.header, pose))
        except ValueError as error:
            self.server.set_goal(PlanningError(Reason.INVALID_INPUT, f"the goal's {error}"))

    def _lay_grid(self, entry: Entry) -> None:
        topic, _, message = entry
        topics, frame = self._topics, from_ros.frame_name(message.header.frame_id)
        if topic == topics.map_updates:
            self._grid = from_ros.patched(self._grid, message)
        elif topic == topics.map:
            self._frame, self._grid = frame or "map", from_ros.grid_from(message)
        elif topic in topics.costs:
            return self.server.set_costs(topics.costs[topic], frame, from_ros.grid_from(message))
        else:
            # In the mask of Nav2's KeepoutFilter, only 100 blocks.
            threshold = 100 if "filter" in topic else None
            return self.server.set_keepout(frame, from_ros.grid_from(message), topic, threshold)
        self.server.set_map(self._frame, self._grid)
