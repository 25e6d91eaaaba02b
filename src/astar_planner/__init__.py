"""A global planner for occupancy grids: clear of every wall, optimal, and quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from astar_planner.errors import MovedGoalsWarning, PlanningError, Reason
from astar_planner.settings import Settings

if TYPE_CHECKING:
    from astar_planner.graphs.geojson import load_graph
    from astar_planner.graphs.graph import Graph
    from astar_planner.graphs.router import Route, Router
    from astar_planner.maps.grid import Grid
    from astar_planner.maps.map_files import load_map
    from astar_planner.maps.zone_files import load_zones
    from astar_planner.mesh.navmesh import MeshRoute, NavMesh
    from astar_planner.planning.plan import Plan
    from astar_planner.planning.planner import Planner

__all__ = [
    "Graph",
    "Grid",
    "MeshRoute",
    "MovedGoalsWarning",
    "NavMesh",
    "Plan",
    "Planner",
    "PlanningError",
    "Reason",
    "Route",
    "Router",
    "Settings",
    "load_graph",
    "load_map",
    "load_zones",
]

# These load numpy and numba, which `--help` must not wait for.
_IMPORTED_ON_USE = {
    "load_graph": "graphs.geojson",
    "Graph": "graphs.graph",
    "Route": "graphs.router",
    "Router": "graphs.router",
    "Grid": "maps.grid",
    "load_map": "maps.map_files",
    "load_zones": "maps.zone_files",
    "MeshRoute": "mesh.navmesh",
    "NavMesh": "mesh.navmesh",
    "Plan": "planning.plan",
    "Planner": "planning.planner",
}


def __getattr__(name: str) -> Any:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
