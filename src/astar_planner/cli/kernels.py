"""Every kernel, in parts that can be compiled side by side.

Numba learns a kernel's types from its first call, so each part is compiled by using it.
"""

import gc
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numba.core import event

from astar_planner.base import jit_cache
from astar_planner.demo.robot import Robot
from astar_planner.demo.sensors import Lidar
from astar_planner.demo.solids import gap_between
from astar_planner.demo.world import Box, World
from astar_planner.graphs.graph import Graph
from astar_planner.graphs.router import Router
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import MAX_REACH, Inflation
from astar_planner.maps.layers import Layers
from astar_planner.navigation.speed_limit import warm_up_speed_limit
from astar_planner.planning.budget import Budget
from astar_planner.planning.ends import NO_WAY_OUT
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.landmarks import load_table_kernels
from astar_planner.planning.grid.moves import step_costs
from astar_planner.planning.planner import Planner
from astar_planner.planning.shaping.path import Shaping, centres_between, given, shaped
from astar_planner.planning.shaping.straightening import Terrain, straighten
from astar_planner.planning.warm_up import warm_up
from astar_planner.sensing.warm_up import warm_up_sensor
from astar_planner.settings import Settings
from astar_planner.traffic.floor import warm_up_traffic

CORNER = [(1.0, 1.0), (5.0, 1.0), (5.0, 5.0)], [(0, 1), (1, 2)]  # a graph's nodes and edges


def _search() -> None:
    floor = Floor(Layers(Grid([[0]], 5.0), Settings()))
    floor.search.find((0, 0), (0, 0), floor.tables, Budget(Settings(max_planning_time=0)))


def _shaping() -> None:
    """With no floor, whose kernels another process is compiling."""
    cell, route, end = np.zeros((1, 1), np.uint8), np.zeros((1, 2), np.int64), (0.5, 0.5)
    shaping = Shaping(Terrain(cell, cell, 0.0), step_costs(0.0), 0.0, 1.0, True, 0j, 1j)
    shaped(shaping, NO_WAY_OUT, end, route, end, given(end), given(end))
    straighten(shaping.terrain, centres_between(end, route, end), False)  # as a way out does


def _large_and_fine_maps() -> None:
    """Large ones have fewer tables. On fine ones, the inflation needs wider integers."""
    for count in (8, 4):
        load_table_kernels(Settings(landmarks=count))
    Inflation(radius=MAX_REACH / 8, longest_side=MAX_REACH).apply(np.zeros((1, 1), np.uint8))


def _lidars() -> None:
    warm_up_sensor("LaserScan")
    warm_up_speed_limit()


def _graphs() -> None:
    router = Router(Graph(*CORNER))
    router.route(0, 2)
    router.cost_matrix([0], [2])
    with suppress(ImportError):  # the hierarchy is an extra
        router.prepare()
        router.cost_matrix([0], [2])


def _lanes() -> None:
    planner = Planner(Grid(np.zeros((60, 60), np.int8), 0.1), Settings(max_planning_time=0))
    planner.plan_through((1, 1), [(2, 2), (3, 1)])
    planner.set_lanes(Graph(*CORNER))
    planner.blocked_segments(planner.plan((1, 2), (4, 5)).poses)
    planner.cost_matrix([(1, 2)], [(4, 5)])
    planner.cost_field((4, 5))


def _mesh() -> None:
    with suppress(ImportError):  # it is an extra
        from astar_planner.layout.generate import generate_lanes
        from astar_planner.mesh import navmesh

        navmesh.warm_up()
        room = Layers(Grid(np.zeros((60, 60), np.int8), 0.1), Settings())
        generate_lanes(room, {"a": (1, 1), "b": (5, 5)}, gap=0.3, keep_left=False)


def _simulator() -> None:
    world = World(Grid([[0]], 5.0))
    world.boxes.append(Box(3.0, 3.0))
    gap_between(world.boxes[0].solid, world.boxes[0].solid)
    robot = Robot(world, (1.0, 1.0, 0.0))
    robot.drive(1.0, 0.0, 0.1)
    Lidar(strays=1).measure(robot, lambda at: np.ones((len(at), 3)), 0.0, np.random.default_rng(0))


DEMO_PARTS: dict[str, Callable[[], object]] = {
    "smoothing": _shaping,
    "the costmap and the search": _search,
    "landmark tables": lambda: load_table_kernels(Settings()),
    "lidars": _lidars,
    "the grid planner": warm_up,
    "the simulator": _simulator,
}
# The parts that build on others come last, when their code is in the cache.
PARTS: dict[str, Callable[[], object]] = {
    **DEMO_PARTS,
    "depth cameras": lambda: warm_up_sensor("PointCloud2"),
    "large and fine maps": _large_and_fine_maps,
    "graphs": _graphs,
    "traffic": warm_up_traffic,
    "long robots and cars": lambda: warm_up(Settings(minimum_turning_radius=1.0)),
    "lanes and many goals": _lanes,
    "the mesh and generated lanes": _mesh,
}


class _Dots(event.Listener):
    """One for each kernel, and none for its helpers."""

    def on_start(self, _: event.Event) -> None:
        pass

    def on_end(self, compiled: event.Event) -> None:
        if compiled.data["dispatcher"].targetoptions.get("nogil"):
            print(end=".", file=sys.stderr, flush=True)


def compile_part(name: str) -> None:
    """For a process that does nothing else."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(200_000)  # collecting as often as usual takes a fourteenth of the time
    warnings.filterwarnings("ignore", jit_cache.NOWHERE)
    with event.install_listener("numba:compile", _Dots()):
        PARTS[name]()
    if jit_cache.unstored:
        raise OSError("no folder for compiled code is writable: set NUMBA_CACHE_DIR to one")
