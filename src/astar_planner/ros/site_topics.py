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
from astar_planner.maps.zones import Zone, Zones
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.markers import RED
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
    "stations": GREEN,
}
LINE, TEXT, LARGE_TEXT = Vector3(x=0.04), Vector3(z=0.2), Vector3(z=0.35)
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
        self._frame = "map"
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

    def set_frame(self, frame: str) -> None:
        changed, self._frame = frame != self._frame, frame
        if changed and (self._lanes or self._zones):
            self._draw()

    def _draw(self) -> None:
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
            labels += [
                ("stations", name, complex(*at[:2])) for name, at in lanes.graph.stations.items()
            ]
        for zone in self._zones.zones if self._zones else ():
            lines[zone.kind] += [np.column_stack([ring, np.roll(ring, -1)]) for ring in zone.rings]
            if limit := _limit_of(zone):
                labels.append(("slow", limit, zone.rings[0].mean()))
        for name, pairs in lines.items():
            if points := _points(np.concatenate([each.ravel() for each in pairs])):
                colour = COLOURS[name]
                markers.append(
                    Marker(
                        header=header,
                        ns=name,
                        type=Marker.LINE_LIST,
                        scale=LINE,
                        color=colour,
                        points=points,
                    )
                )
        markers += [_label(header, index, *label) for index, label in enumerate(labels, 1)]
        self._publisher.publish(MarkerArray(markers=markers))


def _points(places: ComplexPoints) -> list[Point]:
    return [Point(x=place.real, y=place.imag, z=HEIGHT) for place in places.tolist()]


def _limit_of(zone: Zone) -> str:
    limits = (zone.speed, "m/s"), (zone.percent, "%")
    return " ".join(f"{value:g}{unit}" for value, unit in limits if value < math.inf)


def _label(header: Header, index: int, kind: str, text: str, place: complex) -> Marker:
    return Marker(
        header=header,
        ns=kind,
        id=index,
        type=Marker.TEXT_VIEW_FACING,
        pose=pose_message(float(place.real), float(place.imag), 0.0),
        scale=TEXT if kind == "ids" else LARGE_TEXT,
        color=COLOURS[kind],
        text=text,
    )
