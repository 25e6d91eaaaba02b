"""Lower bounds on the cost to the goal, in the form that the A* loop evaluates."""

import math

from astar_planner.maps.grid import Cell
from astar_planner.planning.grid.astar import UNIT, Heuristic
from astar_planner.planning.grid.tables import NO_TABLES, Tables
from astar_planner.settings import Settings

NO_HEURISTIC = Heuristic(0, 0, 0.0, 0, 0, NO_TABLES)

# Factors of the straight line, and of the longer and the shorter side of the box around it.
_FACTORS = {
    "euclidean": (1.0, 0.0, 0.0),
    "octile": (0.0, 1.0, math.sqrt(2) - 1),
    "chebyshev": (0.0, 1.0, 0.0),
    "manhattan": (0.0, 1.0, 1.0),
    "zero": (0.0, 0.0, 0.0),
}


def heuristic_to(goal: Cell, settings: Settings, tables: Tables, weight: float) -> Heuristic:
    name = settings.heuristic
    if tables.costs.size:
        # Tables come with that of an empty map, which no geometric heuristic exceeds.
        name = "octile" if settings.connectivity == 8 else "manhattan"
    line, longer, shorter = _FACTORS[name]
    scale = UNIT * weight
    return Heuristic(*goal, line * scale, int(longer * scale), int(shorter * scale), tables)
