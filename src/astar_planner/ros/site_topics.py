"""The topics of a site: layers of cost come in, and the lanes go out for RViz to draw."""

from functools import partial

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner.base.geometry import ComplexPoints
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.ros.grid_feed import GridFeed
from astar_planner.ros.markers import RED
from astar_planner.ros.messages import LATCHED, pose_message
from astar_planner.ros.sensor_feed import subscribing

AMBER = ColorRGBA(r=0.85, g=0.55, b=0.0, a=1.0)
LINE, TEXT = Vector3(x=0.04), Vector3(z=0.2)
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
        self._closed = np.zeros(0, np.bool_)

    def follow(self, configuration: Configuration) -> None:
        for name in set(configuration.site.cost_layers) - self._feeds.keys():
            on_grid = partial(self._server.set_costs, name)
            with subscribing("cost_layers", name):
                self._feeds[name] = GridFeed(self._node, name, on_grid, self._server.notify)
        lanes = configuration.site.lanes
        closed = lanes.closed(configuration.planning) if lanes else self._closed[:0]
        if lanes is not self._lanes or not np.array_equal(closed, self._closed):
            self._lanes, self._closed = lanes, closed
            self._draw()

    def set_frame(self, frame: str) -> None:
        changed, self._frame = frame != self._frame, frame
        if changed and self._lanes:
            self._draw()

    def _draw(self) -> None:
        header = Header(frame_id=self._frame)
        markers = [Marker(header=header, action=Marker.DELETEALL)]
        if lanes := self._lanes:
            for name, chosen, colour in (
                ("open", ~self._closed, AMBER),
                ("closed", self._closed, RED),
            ):
                if chosen.any():
                    points = _points(lanes.arrows()[chosen].ravel())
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
            markers += _labels(header, lanes) if len(lanes.ids) <= MOST_LABELS else []
        self._publisher.publish(MarkerArray(markers=markers))


def _points(places: ComplexPoints) -> list[Point]:
    return [Point(x=place.real, y=place.imag, z=HEIGHT) for place in places.tolist()]


def _labels(header: Header, lanes: Lanes) -> list[Marker]:
    """Each lane's id, as `closed_lanes` takes it, by its arrowhead."""
    places = lanes.arrows()[:, -1, -1].tolist()
    return [
        Marker(
            header=header,
            ns="ids",
            id=index,
            type=Marker.TEXT_VIEW_FACING,
            pose=pose_message(place.real, place.imag, 0.0),
            scale=TEXT,
            color=AMBER,
            text=str(name),
        )
        for index, (name, place) in enumerate(zip(lanes.ids.tolist(), places, strict=True))
    ]
