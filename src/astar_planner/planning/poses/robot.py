"""A robot's settings as the search with headings uses them. Units are cells."""

import cmath
import math

import numpy as np

from astar_planner.base.geometry import ComplexPoints, largest_circle
from astar_planner.maps.costmap import Costmap
from astar_planner.maps.inflation import LETHAL, MAX_COST, Costs, Inflation
from astar_planner.maps.windows import Window
from astar_planner.maps.zones import weighted
from astar_planner.planning.poses.arcs import Steering
from astar_planner.planning.poses.clearance import WIDEST_TURN, RobotMap
from astar_planner.planning.poses.collision import outline_of
from astar_planner.planning.poses.tree import MOST_MOVES, MOVE, Lattice

# A chord is shorter than its arc, so poses on the tightest arc would turn a little too fast.
RADIUS_MARGIN = 1 + WIDEST_TURN**2 / 20
LEAST_SIZE = 6.0  # a smaller robot would be searched in needlessly small steps


class Nearness(Inflation):
    """MAX_COST beside an obstacle, falling evenly to 0 at `distance` from it."""

    def __init__(self, distance: float, longest_side: int) -> None:
        super().__init__(0.0, longest_side, distance)
        self.unit = distance / MAX_COST
        steps = np.sqrt(np.arange(len(self._costs))) / 2 // self.unit
        self._costs = (MAX_COST - steps.clip(max=MAX_COST)).astype(np.uint8)
        self._costs[-1] = 0

    def of(self, cost: Costs) -> Costs:
        nearness = (cost >= LETHAL) * np.uint8(LETHAL)
        self.apply(nearness)
        return nearness


class RobotModel:
    """A robot on a costmap, which is shared with its owner: call `refresh` where it has changed."""

    def __init__(self, costmap: Costmap) -> None:
        settings, cell = costmap.layers.settings, costmap.layers.grid.resolution
        body = outline_of(settings, cell)
        self._extent = max(body.reach + body.padding, LEAST_SIZE)
        self._coarsest = max(round(math.log2(0.7 * self._extent)), 3)
        self.steering = self.steering_for(
            settings.minimum_turning_radius / cell * RADIUS_MARGIN, settings.allow_reverse
        )
        core = largest_circle(settings.outline)[0] / cell
        around_core = float(np.abs(body.corners - core).max()) + body.padding
        comfort, stride = max(costmap.radius / 2, 2.0), max(self._extent / 4, 2.5)
        farthest = around_core + max(1.3 * 2**self._coarsest, comfort) + 1
        self._nearness = Nearness(farthest, max(costmap.cost.shape))
        self.scene = RobotMap(
            costmap.cost,
            self._nearness.of(costmap.cost),
            self._nearness.unit,
            weighted(costmap.layers).cost_travel_multiplier,
            body,
            _rim(body.corners),
            core,
            costmap.radius,
            around_core,
            comfort,
            stride,
        )
        self.lattices = self.lattices_for(self.steering)

    def refresh(self, window: Window) -> None:
        cost, reach = self.scene.cost, self._nearness.reach
        inner = window.grown(reach, cost.shape)
        outer = inner.grown(reach, cost.shape)
        self.scene.nearness[inner] = self._nearness.of(cost[outer])[inner.within(outer)]

    def steering_for(self, radius: float, reverses: bool) -> Steering:
        size = max(self._extent, radius)
        return Steering(radius, reverses, size, 0.2 * size, 1.1 * size, 0.0, 2 * size)

    def lattices_for(self, steering: Steering) -> tuple[Lattice, Lattice]:
        """The usual one, and a finer one with the same moves, for where that gets stuck."""
        moves = np.zeros((self._coarsest + 1, MOST_MOVES), MOVE)
        bins_per_radian = np.empty(len(moves))
        for level in range(len(moves)):
            step = 1.5 * 2**level  # always leaves its bin
            tightest = min(step / (steering.radius or 0.7 * self._extent), math.pi / 4)
            slight = min(tightest, step / 2 / self._extent, math.pi / 8)
            turns = [slight, tightest] if tightest > 1.5 * slight else [tightest]
            arcs = [(step, turn) for turn in (0.0, *turns, *(-turn for turn in turns))]
            arcs += [(-step, turn) for _, turn in arcs] * steering.reverses
            arcs += [(0.0, turns[0]), (0.0, -turns[0])] * (not steering.radius)
            for index, (length, turn) in enumerate(arcs):
                chord = cmath.rect(length * np.sinc(turn / math.tau), turn / 2)
                moves[level, index] = length, turn, chord, cmath.rect(1, turn)
            bins_per_radian[level] = 1.001 / turns[0]
        return Lattice(moves, bins_per_radian, 1, 0.8), Lattice(moves, bins_per_radian, 0, 0.4)


def _rim(corners: ComplexPoints) -> ComplexPoints:
    edges = zip(corners, np.roll(corners, -1), strict=True)
    return np.concatenate(
        [np.linspace(a, b, max(math.ceil(abs(b - a)), 1), endpoint=False) for a, b in edges]
    )
