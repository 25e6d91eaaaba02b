"""Publishes a map file, so that Nav2's map_server is not needed."""

import warnings
from pathlib import Path

from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from std_msgs.msg import Header

from astar_planner.maps.map_files import load_map
from astar_planner.ros.messages import LATCHED, grid_message
from astar_planner.ros.runner import run


class MapNode(Node):
    """Reads the file once and latches it on `map`. Its parameters have map_server's names."""

    def __init__(self) -> None:
        super().__init__("map_node")
        file = self._text_parameter("yaml_filename", "", "A map_server YAML or a Moving AI map.")
        frame = self._text_parameter("frame_id", "map", "The map's frame.")

        with warnings.catch_warnings(record=True) as caught:
            grid = load_map(Path(file))
        for warning in caught:
            self.get_logger().warning(str(warning.message))

        publisher = self.create_publisher(OccupancyGrid, "map", LATCHED)
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)
        publisher.publish(grid_message(header, grid))
        self.get_logger().info(
            f"published {file} on {publisher.topic_name}: "
            f"{grid.width} x {grid.height} cells of {grid.resolution:g} m"
        )

    def _text_parameter(self, name: str, default: str, description: str) -> str:
        # Dynamic typing leaves the refusal to the check below, which says what to do.
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        value = self.declare_parameter(name, default, descriptor).value
        if not (isinstance(value, str) and value):
            raise ValueError(f"{name} must be text, not {value!r}: pass --ros-args -p {name}:=...")
        return value


def main() -> int:
    return run(MapNode)
