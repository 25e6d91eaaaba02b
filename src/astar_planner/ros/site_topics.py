"""The topics of a site: layers of cost come in, and its lanes and zones go out for RViz to draw."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import OccupancyGrid
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.maps.grid import Grid
from astar_planner.maps.zones import Zone, Zones
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.ros.first_view import FirstView
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.markers import RED, SLATE, WHITE
from astar_planner.ros.messages import LATCHED, pose_message
from astar_planner.ros.sensor_feed import subscribing

AMBER = ColorRGBA(r=0.85, g=0.55, b=0.0, a=1.0)
BLUE, GREEN = ColorRGBA(r=0.2, g=0.5, b=0.85, a=1.0), ColorRGBA(r=0.1, g=0.6, b=0.3, a=1.0)
COLOURS = {
    "open": AMBER,
    "ids": AMBER,
    "closed": RED,
    "keepout": RED,
    "slow": BLUE,
    "free": GREEN,
    "stations": SLATE,
}
LINE, LETTER_HEIGHT, STATION_DOT = 2, 16, 9  # pixels of the first view
ID_HEIGHT = 0.2  # m: ids are too many to read without zooming in
LETTER_WIDTH = 0.42  # of its height
HEIGHT = 0.01  # m above the map
MOST_LABELS = 500


def check_cost_topics(names: tuple[str, ...]) -> None:
    for name in names:
        try:
            validate_topic_name(name)
        except InvalidTopicNameException:
            raise ValueError(f"cost_layers holds {name!r}, which is not a topic's name") from None


class SiteTopics:
    def __init__(self, node: Node, server: Server) -> None:
        self._node, self._server = node, server
        self._feeds: dict[str, GridFeed] = {}
        self._publisher = node.create_publisher(MarkerArray, "~/lanes", LATCHED)
        self._frame, self._pixel = "map", FirstView().pixel
        self._grid: Grid | None = None
        self._lanes: Lanes | None = None
        self._zones: Zones | None = None
        self._closed = np.zeros(0, np.bool_)

    def follow(self, configuration: Configuration) -> None:
        for name in set(configuration.site.cost_layers) - self._feeds.keys():
            on_grid = partial(self._server.set_costs, name)
            with subscribing(self._node, "cost_layers", name, OccupancyGrid):
                self._feeds[name] = GridFeed(self._node, name, on_grid, self._server.notify)
        lanes = configuration.site.lanes
        closed = lanes.closed(configuration.planning) if lanes else self._closed[:0]
        zones = configuration.site.zones
        if (lanes, zones) != (self._lanes, self._zones) or not np.array_equal(closed, self._closed):
            self._lanes, self._zones, self._closed = lanes, zones, closed
            self._draw()

    def set_map(self, frame: str, grid: Grid) -> None:
        drawn, self._frame, self._grid = (self._frame, self._pixel), frame, grid
        if (self._lanes or self._zones) and drawn != (frame, self._view_pixel()):
            self._draw()

    def _view_pixel(self) -> float:
        return FirstView.of(self._grid).pixel if self._grid else self._pixel

    def _draw(self) -> None:
        self._pixel = pixel = self._view_pixel()
        header = Header(frame_id=self._frame)
        markers = [Marker(header=header, action=Marker.DELETEALL)]
        lines: dict[str, list[ComplexPoints]] = defaultdict(list)  # pairs of points, by colour
        labels: list[tuple[str, str, complex]] = []
        if lanes := self._lanes:
            arrows = lanes.arrows()
            lines["open"], lines["closed"] = [arrows[~self._closed]], [arrows[self._closed]]
            if len(lanes.ids) <= MOST_LABELS:  # as `closed_lanes` takes them, by the arrowheads
                labels += [
                    ("ids", str(n), at) for n, at in zip(lanes.ids, arrows[:, -1, -1], strict=True)
                ]
            if stations := {name: complex(*at[:2]) for name, at in lanes.graph.stations.items()}:
                places, size = np.array([*stations.values()]), STATION_DOT * pixel
                markers.append(_shapes(header, "stations", Marker.SPHERE_LIST, places, size))
                # Above the dot, where a parked robot does not hide it.
                above = 1.3j * LETTER_HEIGHT * pixel
                labels += [("stations", name, at + above) for name, at in stations.items()]
        for zone in (zones := self._zones.zones if self._zones else ()):
            lines[zone.kind] += [np.column_stack([ring, np.roll(ring, -1)]) for ring in zone.rings]
            if len(zones) <= MOST_LABELS:
                labels.append((zone.kind, _rule_of(zone), zone.rings[0].mean()))
        for name, pairs in lines.items():
            if len(ends := np.concatenate([each.ravel() for each in pairs])):
                markers.append(_shapes(header, name, Marker.LINE_LIST, ends, LINE * pixel))
        for kind, text, place in labels:
            for marker in _label(kind, text, place, pixel):
                marker.header, marker.ns, marker.id = header, kind, len(markers)
                markers.append(marker)
        self._publisher.publish(MarkerArray(markers=markers))


def _shapes(header: Header, kind: str, shape: int, places: ComplexPoints, size: float) -> Marker:
    points = [Point(x=place.real, y=place.imag, z=HEIGHT) for place in places.tolist()]
    scale = Vector3(x=size) if shape == Marker.LINE_LIST else Vector3(x=size, y=size, z=size)
    return Marker(
        header=header, ns=kind, type=shape, scale=scale, color=COLOURS[kind], points=points
    )


def _rule_of(zone: Zone) -> str:
    limits = (zone.speed, "m/s"), (zone.percent, "%")
    words = [f"{value:g}{unit}" for value, unit in limits if value < math.inf]
    return " ".join(words if zone.kind == "slow" and words else [zone.kind, *words])


def _label(kind: str, text: str, place: complex, pixel: float) -> list[Marker]:
    """A name has a plate behind it, as it may lie on a wall."""
    height = ID_HEIGHT if kind == "ids" else LETTER_HEIGHT * pixel
    words, plate = (
        Marker(type=shape, pose=pose_message(float(place.real), float(place.imag), 0.0))
        for shape in (Marker.TEXT_VIEW_FACING, Marker.CUBE)
    )
    words.text, words.color = text, COLOURS[kind]
    words.scale, words.pose.position.z = Vector3(x=LETTER_WIDTH * height, z=height), 4 * HEIGHT
    plate.scale = Vector3(x=LETTER_WIDTH * height * (len(text) + 2), y=1.2 * height, z=1e-3)
    plate.color, plate.pose.position.z = WHITE, 1.5 * HEIGHT  # under the path
    return [words] if kind == "ids" else [words, plate]
