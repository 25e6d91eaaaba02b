"""Robots that drive with the real server and pure pursuit, on a clock of their own, with no ROS.

It is deterministic, and runs many times faster than real time. Searches take no time in it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from astar_planner.base.geometry import Points, Pose
from astar_planner.control.heard_limit import HeardLimit
from astar_planner.control.pursuit import FollowerSettings, Pursuit, PursuitSettings
from astar_planner.demo.equipment import Equipment, Message, Reading
from astar_planner.demo.localiser import Localiser
from astar_planner.demo.models import BODY_RADIUS, Model
from astar_planner.demo.recorder import Recorder
from astar_planner.demo.robot import Robot
from astar_planner.demo.sensors import Lidar, Sensor
from astar_planner.demo.world import World
from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration, group_from
from astar_planner.navigation.status import Status
from astar_planner.planning.planner import Planner
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.transforms import Stamped, Transform

TICK = 0.05  # s
EPOCH = 1000.0  # s on the clock at the start
# A time limit and the thread that prepares tables would let the machine's load change a run.
REPEATABLE = {"max_planning_time": 0.0, "landmarks": 0}


class Stack(Protocol):
    """A planner and a follower. `paths` and `statuses` grow as the planner publishes."""

    paths: list[Points]
    statuses: list[Status]

    def set_map(self, grid: Grid) -> None: ...
    def send_goal(self, goal: Pose) -> None: ...
    def deliver(self, message: Message) -> None: ...
    def command(self) -> tuple[float, float]:
        """Let it work for a tick, and give the follower's speed and turn rate."""


class InProcessStack:
    """`parameters` are those of both nodes, by their ROS names."""

    make_planner = staticmethod(Planner.from_layers)
    loop_period = 0.0  # s; the server's loop runs after each reading, and at least this often

    def __init__(
        self, parameters: Mapping[str, Any], clock: Callable[[], float], _number: int
    ) -> None:
        self.outputs, self._localisation = Recorder(clock), Localisation(clock)
        self.paths, self.statuses = self.outputs.paths, self.outputs.statuses
        configuration = Configuration.from_parameters({**REPEATABLE, **parameters})
        self.server = Server(
            self.outputs,
            self._localisation,
            configuration,
            clock=clock,
            make_planner=self.make_planner,
        )
        self._names = {each.topic or name: name for name, each in configuration.sources.items()}
        self._follower = group_from(FollowerSettings, parameters)
        self._pursuit = Pursuit(group_from(PursuitSettings, parameters))
        self._paths_heard, self._loop_due, self._commanded_at = 0, 0.0, clock()
        self._clock, self._limit = clock, HeardLimit()
        self.server.speed.listeners.append(lambda limit: self._limit.hear(limit.speed, clock()))
        self.pose: Pose | None = None  # where the follower last found the robot

    def set_map(self, grid: Grid) -> None:
        self.server.set_map("map", grid)

    def send_goal(self, goal: Pose) -> None:
        self.server.set_goal(Stamped("map", Transform.from_pose(*goal)))

    def deliver(self, message: Message) -> None:
        if isinstance(message, Reading):
            self.server.observe(self._names[message.topic], message.observation)
        elif message.topic == "odom":
            self._localisation.add_odometry(message.child, message.pose)
        else:
            static = message.topic == "/tf_static"
            self._localisation.add_transform(message.child, message.pose, static=static)

    def command(self) -> tuple[float, float]:
        # The follower acts on the last tick's path and limit, as a message takes time.
        if len(self.paths) > self._paths_heard:
            self._paths_heard = len(self.paths)
            self._pursuit.follow(self.paths[-1])
        settings = self._pursuit.settings
        limit = self._limit.at(self._clock(), settings.max_speed, settings.max_acceleration)
        if self._clock() >= self._loop_due or self.server.world.sensors.waiting:
            self._loop_due = self._clock() + self.loop_period - 1e-9
            self.server.settle()
        try:
            robot = self._localisation.robot("map", "base_link", self._follower.max_pose_age)
        except PlanningError:
            self.pose = None
        else:
            self.pose = robot.pose
        before, self._commanded_at = self._commanded_at, self._clock()
        return self._pursuit.command(self.pose, max(self._commanded_at - before, TICK), limit)


class Driver(NamedTuple):
    """One robot, its equipment, and the software that drives it."""

    robot: Robot
    equipment: Equipment
    stack: Stack

    @property
    def status(self) -> Status:
        return self.stack.statuses[-1]


# From the parameters, the clock and the robot's number.
StackFactory = Callable[[Mapping[str, Any], Callable[[], float], int], Stack]


class ClosedLoop:
    """`world` is the truth, and `grid` the map that each robot is given.

    Each of `watchers` is called after every step.
    """

    def __init__(
        self,
        grid: Grid,
        seed: int = 0,
        make_stack: StackFactory = InProcessStack,
        tick: float = TICK,
    ) -> None:
        self.world, self.tick = World(grid), tick
        self.drivers: list[Driver] = []
        self.watchers: list[Callable[[], None]] = []
        self._seed, self._make_stack, self._ticks = seed, make_stack, 0

    @property
    def now(self) -> float:
        return EPOCH + self._ticks * self.tick

    def add_robot(
        self,
        start: Pose,
        sensors: Sequence[Sensor] | None = None,
        localiser: Localiser | None = None,
        parameters: Mapping[str, Any] = {},
        radius: float = BODY_RADIUS,
        model: Model | None = None,
    ) -> Driver:
        """A round robot of that `radius`, or else a `model` with the settings that suit it."""
        model = model or Model(radius)
        seed = self._seed * 100 + len(self.drivers)
        robot = Robot(self.world, start, model)
        sensors = [Lidar()] if sensors is None else sensors
        equipment = Equipment(robot, sensors, localiser or Localiser(), seed)
        stack = self._make_stack(
            {**model.planner_parameters, **parameters}, lambda: self.now, len(self.drivers)
        )
        stack.set_map(self.world.grid)
        for mount in equipment.mounts():
            stack.deliver(mount)
        self.world.robots.append(robot.body)
        self.drivers.append(Driver(robot, equipment, stack))
        return self.drivers[-1]

    def step(self) -> None:
        commands = []
        for _, equipment, stack in self.drivers:
            for message in equipment.messages(self.now):
                stack.deliver(message)
            commands.append(stack.command())
        self._ticks += 1
        for driver, command in zip(self.drivers, commands, strict=True):
            driver.robot.drive(*command, self.tick)
        for person in self.world.people:
            person.walk(self.tick, self.world.robots)
        for watcher in self.watchers:
            watcher()

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Step until something holds; False if the time runs out first."""
        for _ in range(round(seconds / self.tick)):
            self.step()
            if until():
                return True
        return False
