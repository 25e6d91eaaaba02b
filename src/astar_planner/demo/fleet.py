"""A closed loop whose robots share the floor through a coordinator, over a radio that may fail."""

import heapq
import itertools
import random
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from astar_planner.demo.closed_loop import TICK, ClosedLoop, InProcessStack, Stack
from astar_planner.maps.grid import Grid
from astar_planner.navigation.settings import group_from
from astar_planner.traffic.coordinator import Coordinator
from astar_planner.traffic.messages import Report
from astar_planner.traffic.settings import TrafficSettings
from astar_planner.traffic.supervisor import Supervisor


class Radio:
    """Loses a share of all messages. Another is late by up to `delay`, and so out of order."""

    def __init__(self, clock: Callable[[], float], seed: int) -> None:
        self.lost = self.late = self.delay = 0.0
        self.cut_off: set[str] = set()  # robots that it does not reach
        self._clock, self._random = clock, random.Random(seed)
        self._on_air: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def send(self, robot: str, deliver: Callable[[], None]) -> None:
        chance = self._random.random
        if robot not in self.cut_off and chance() >= self.lost:
            arrival = self._clock() + self.delay * chance() * (chance() < self.late)
            heapq.heappush(self._on_air, (arrival, next(self._order), deliver))

    def deliver(self) -> None:
        while self._on_air and self._on_air[0][0] <= self._clock():
            heapq.heappop(self._on_air)[2]()


class FleetLoop(ClosedLoop):
    """Its robots are robot0, robot1 and so on. `coordinator` is None while that is down."""

    def __init__(self, grid: Grid, seed: int = 0, tick: float = TICK) -> None:
        super().__init__(grid, seed, self.make_stack, tick)
        self.radio = Radio(lambda: self.now, seed)
        self.supervisors: dict[str, Supervisor] = {}
        self.coordinator: Coordinator | None = None
        self.start_coordinator()
        self.watchers.append(self.radio.deliver)

    def start_coordinator(self) -> None:
        """One that knows nothing, in place of any other."""
        self.coordinator = Coordinator(self.supervisors, lambda: self.now)

    def make_stack(
        self, parameters: Mapping[str, Any], clock: Callable[[], float], number: int
    ) -> Stack:
        name, stack = f"robot{number}", InProcessStack(parameters, clock, number)
        settings = group_from(TrafficSettings, {"use_traffic": True, **parameters})
        self.supervisors[name] = supervisor = Supervisor(name, settings, self._send, clock)
        stack.server.supervise(supervisor)
        if self.coordinator:
            self.coordinator.set_robots(self.supervisors)
        return stack

    def _send(self, report: Report) -> None:
        self.radio.send(report.robot, partial(self._answer, report))

    def _answer(self, report: Report) -> None:
        if self.coordinator and (answer := self.coordinator.answer(report)):
            self.radio.send(report.robot, lambda: self.supervisors[report.robot].hear(answer))
