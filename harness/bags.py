"""Writes bags of a robot that drives along a corridor, in each of ROS's formats."""

import math
from contextlib import contextmanager

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_700_000_000.0
LENGTH, WIDTH, CELL = 20.0, 1.5, 0.05  # m; the corridor's middle line is the x axis
ANGLES = np.linspace(-math.pi, math.pi, 360, endpoint=False) + 1e-4
RANGE = 8.0  # m


class Recording:
    """`kind` is ros1, sqlite or mcap. Times are seconds from the start."""

    def __init__(self, writer, kind):
        self._writer, self._connections = writer, {}
        self._store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_JAZZY)
        self._serialise = (
            self._store.serialize_ros1 if kind == "ros1" else self._store.serialize_cdr
        )
        if kind == "ros1":
            definition = "geometry_msgs/TransformStamped[] transforms"
            self._store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
        self._sequence = {"seq": 0} if kind == "ros1" else {}

    def new(self, name, *values, **fields):
        return self._store.types[name.replace("/", "/msg/")](*values, **fields)

    def header(self, time, frame):
        stamp = self.new("builtin_interfaces/Time", *divmod(round((EPOCH + time) * 1e9), 10**9))
        return self.new("std_msgs/Header", stamp=stamp, frame_id=frame, **self._sequence)

    def write(self, topic, time, message):
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store
            )
        data = self._serialise(message, kind)
        self._writer.write(self._connections[topic], round((EPOCH + time) * 1e9), data)

    def pose(self, x, y):
        point = self.new("geometry_msgs/Point", x, y, 0.0)
        return self.new(
            "geometry_msgs/Pose", point, self.new("geometry_msgs/Quaternion", 0, 0, 0, 1)
        )

    def grid(self, topic, time, data):
        height, width = data.shape
        origin, header = self.pose(-1, -height * CELL / 2), self.header(time, "map")
        info = self.new("nav_msgs/MapMetaData", header.stamp, CELL, width, height, origin)
        self.write(topic, time, self.new("nav_msgs/OccupancyGrid", header, info, data.ravel()))

    def transform(self, topic, time, parent, child, x=0.0, z=0.0):
        place = self.new("geometry_msgs/Vector3", x, 0.0, z)
        transform = self.new("geometry_msgs/Transform", place, self.pose(0, 0).orientation)
        link = self.new(
            "geometry_msgs/TransformStamped", self.header(time, parent), child, transform
        )
        self.write(topic, time, self.new("tf2_msgs/TFMessage", [link]))

    def goal(self, topic, time, x):
        goal = self.new("geometry_msgs/PoseStamped", self.header(time, "map"), self.pose(x, 0))
        if topic.endswith("plan"):
            goal = self.new("nav_msgs/Path", goal.header, [goal])
        self.write(topic, time, goal)

    def scan(self, topic, time, ranges):
        angles = ANGLES[0], ANGLES[-1], ANGLES[1] - ANGLES[0]
        beams = ranges.astype(np.float32), np.empty(0, np.float32)
        values = self.header(time, "laser"), *angles, 0.0, 0.1, 0.05, RANGE, *beams
        self.write(topic, time, self.new("sensor_msgs/LaserScan", *values))

    def cloud(self, topic, time, ranges):
        ends = (ranges * np.exp(1j * ANGLES))[np.isfinite(ranges)]
        points = np.column_stack([ends.real, ends.imag, 0 * ends.real]).astype(np.float32)
        fields = [self.new("sensor_msgs/PointField", n, 4 * i, 7, 1) for i, n in enumerate("xyz")]
        layout = 1, len(points), fields, False, 12, points.nbytes
        values = self.header(time, "laser"), *layout, points.view(np.uint8).ravel(), True
        self.write(topic, time, self.new("sensor_msgs/PointCloud2", *values))


@contextmanager
def recording(path, kind):
    if kind == "ros1":
        writer = rosbag1.Writer(path)
    else:
        storage = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(path, version=9, storage_plugin=storage)
    with writer:
        yield Recording(writer, kind)


def corridor():
    data = np.full((round(WIDTH / CELL) + 2, round(LENGTH / CELL)), 100, np.int8)
    data[1:-1, 1:-1] = 0
    return data


def ranges_at(x, door=None):
    """What a lidar on the middle line reads, with a shut door at x = `door`."""
    ahead, behind = (door or LENGTH - 1 - CELL) - x, x + 1 - CELL
    to_end = np.where(np.cos(ANGLES) > 0, ahead, -behind) / np.cos(ANGLES)
    ranges = np.minimum(WIDTH / 2 / np.abs(np.sin(ANGLES)), to_end) + 0.01
    return np.where(ranges < RANGE, ranges, np.inf)


def write_drive(
    path,
    kind="mcap",
    *,
    seconds=20,
    place=lambda time: 0.5 * time,
    door=lambda time: None,
    map_topic="/map",
    tf="/tf",
    base="base_link",
    sensor="/scan",
    goals=(),
    also=lambda bag, time: None,
):
    """`place` and `door` give x at each time. `goals` holds a topic, a time and x for each."""
    with recording(path, kind) as bag:
        bag.transform(f"{tf or '/tf'}_static", 0, base, "laser", z=0.3)
        for tick in range(10 * seconds + 1):
            time = tick / 10
            if map_topic and tick == 3:  # as a recorder finds it, a little late
                bag.grid(map_topic, time, corridor())
            if tf:
                bag.transform(tf, time, "map", "odom")
                bag.transform(tf, time, "odom", base, place(time))
            if sensor:
                send = bag.cloud if sensor.endswith("points") else bag.scan
                send(sensor, time, ranges_at(place(time), door(time)))
            for goal in goals:
                if goal[1] == time:
                    bag.goal(*goal)
            also(bag, time)
    return path
