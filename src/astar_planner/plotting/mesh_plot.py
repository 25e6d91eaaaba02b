"""The picture that `astar-planner plan --mesh --plot` saves."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.collections import PolyCollection

from astar_planner.base.geometry import Points
from astar_planner.maps.layers import Layers
from astar_planner.maps.obstacles import Obstacles
from astar_planner.maps.zones import zones_of
from astar_planner.mesh.navmesh import NavMesh
from astar_planner.plotting.drawing import EXPANDED_COLOUR, PATH_COLOUR, draw_map, draw_zones
from astar_planner.plotting.figures import new_axes, save_trip


def save_mesh_plot(
    file: Path,
    title: str,
    layers: Layers,
    mesh: NavMesh,
    stops: Sequence[Sequence[float]],
    route: Points | None,
) -> None:
    axes, vertices = new_axes(), mesh.vertices
    legend = draw_map(axes, layers.grid, Obstacles(layers).cost, inflated=False)
    polygons = PolyCollection(
        [vertices[each] for each in mesh.polygons],
        facecolors=EXPANDED_COLOUR + "70",
        edgecolors="#5d93b3",
        linewidths=0.4,
        label="mesh",
    )
    legend += [axes.add_collection(polygons), *draw_zones(axes, zones_of(layers))]
    if route is not None:
        legend += axes.plot(*route.T, color=PATH_COLOUR, lw=2, label="route")
    save_trip(axes, file, title, legend, stops)
