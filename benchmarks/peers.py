"""Other planners and distance transforms, each set up the way it runs fastest.

A peer is made from a costmap, and is then called with a start and a goal as (column, row). It
returns its route as such cells, and how many it expanded if it tells.
"""

import heapq
import math

import edt
import numpy as np
import pyastar2d
from w9_pathfinding import envs, pf

from astar_planner import Settings
from harness.reference import BLOCKED, obstacle_mask

SETTINGS = Settings()
YARDSTICK = "pyastar2d"


def travel_weights(costs, blocked):
    weights = 1 + SETTINGS.cost_travel_multiplier * np.arange(256) / 252
    weights[BLOCKED:] = blocked
    return weights.astype(np.float32)[costs]


def pyastar_search(weights, start, goal):
    return pyastar2d.astar_path(weights, start[::-1], goal[::-1], allow_diagonal=True)[:, ::-1]


def make_pyastar2d(costs):
    weights = travel_weights(costs, math.inf)
    return lambda start, goal: (pyastar_search(weights, start, goal), None)


def make_w9(costs):
    grid = envs.Grid(
        travel_weights(costs, -1).tolist(),
        diagonal_movement=envs.DiagonalMovement.only_when_no_obstacle,
        diagonal_movement_cost_multiplier=math.sqrt(2),
    )
    finder = pf.AStar(grid)
    return lambda start, goal: (finder.find_path(start, goal), None)


def make_heapq(costs):
    """Textbook A* on the planner's own cost model."""
    width = costs.shape[1] + 2
    cost = np.pad(costs, 1, constant_values=BLOCKED).tobytes()
    moves = [(x, y * width, math.hypot(x, y)) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
    rate = SETTINGS.cost_travel_multiplier / 504

    def search(start, goal):
        first, last = ((row + 1) * width + column + 1 for column, row in (start, goal))
        target = divmod(last, width)
        queue, best, parent, closed = [(0.0, first)], {first: 0.0}, {first: None}, set()
        while (cell := heapq.heappop(queue)[1]) != last:
            if cell in closed:
                continue
            closed.add(cell)
            for across, up, length in moves:
                onward = cell + across + up
                if max(cost[onward], cost[cell + across], cost[cell + up]) >= BLOCKED:
                    continue
                total = best[cell] + length * (1 + rate * (cost[cell] + cost[onward]))
                if total < best.get(onward, math.inf) and onward not in closed:
                    best[onward], parent[onward] = total, cell
                    heapq.heappush(
                        queue, (total + math.dist(divmod(onward, width), target), onward)
                    )
        route = []
        while cell is not None:
            route.append((cell % width - 1, cell // width - 1))
            cell = parent[cell]
        return route[::-1], len(closed)

    return search


PEERS = {YARDSTICK: make_pyastar2d, "w9-pathfinding": make_w9, "heapq A*": make_heapq}


def inflate_with_edt(grid):
    return _look_up_weights(edt.edtsq(~obstacle_mask(grid, SETTINGS)), grid.resolution)


def _look_up_weights(squared_cells, resolution):
    """Weights for pyastar2d from squared distances between centres, through one table."""
    beyond = math.floor((SETTINGS.inflation_radius / resolution) ** 2) + 1
    distance = np.sqrt(np.arange(beyond + 1)) * resolution
    costs = 252 * np.exp(-SETTINGS.cost_scaling_factor * (distance - SETTINGS.robot_radius))
    costs[beyond] = 0
    costs[distance < SETTINGS.robot_radius] = BLOCKED
    table = travel_weights(costs.astype(np.uint8), math.inf)
    return table.take(np.minimum(squared_cells, beyond).astype(np.int32))
