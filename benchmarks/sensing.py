"""What sensors cost, and how soon a blocked path is withdrawn."""

import os
import time
from pathlib import Path as File
from statistics import median

import numpy as np
from nav2_msgs.action import ComputePathThroughPoses
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from rclpy.serialization import deserialize_message, serialize_message

from astar_planner import Grid
from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.localiser import Localiser, PoseMessage
from astar_planner.demo.publishing import RobotPublisher, cloud_message, scan_message
from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box, Person
from astar_planner.ros.messages import LATCHED
from astar_planner.sensing.from_ros import cloud_from, scan_from
from astar_planner.sensing.scan import Scan
from benchmarks.client import Client, map_bytes, path_points, stamped
from benchmarks.report import progress
from harness.nav2 import action_goal

CELL = 0.05
START = (1.0, 3.0, 0.0)
IDLE_TIME = 15.0  # s


def run_messages(_cases, _options, report):
    lidar = Lidar(beams=1000, noise=0.01, sweeps=True, range_max=12.0)
    camera = DepthCamera("scan", position=(0.1, 0, 0.5), width=640, height=480, range_max=12.0)
    scan = _message_cost(lidar, "LaserScan", scan_message, scan_from, 100)
    cloud = _message_cost(camera, "PointCloud2", cloud_message, cloud_from, 20)
    rows = [{"Message": "1,000 beams", **scan}, {"Message": "640 x 480 points", **cloud}]
    note = (
        "Median ms of CPU, with a box and a walking person in view. The planner's part runs from "
        "the message to the new marks, in a whole turn of the server's loop."
    )
    report.table("A sensor's message", note, rows)
    report.target("A 1,000-beam scan: ms of CPU", scan["The planner"], at_most=1)
    report.target("A 640 x 480 cloud: ms of CPU", cloud["The planner"], at_most=5)


def run_idle(_cases, _options, report):
    progress("the idle node")
    share = idle_share()
    report.target("The idle node, lidar at 10 Hz and TF at 50: % of a core", share, at_most=5)


def run_withdrawal(_cases, options, report):
    rows = [_withdrawals(kind, 40 if options.quick else 200) for kind in ("scan", "map")]
    note = "Ms from publishing a change to receiving the empty path, while slow queries run."
    report.table("Withdrawing a blocked path", note, rows)
    for row in rows:
        work = f"A blocking {row['By']} to the withdrawal: ms, 99th percentile"
        report.target(work, row["99th percentile"], at_most=50)


def _room():
    return Grid(np.pad(np.zeros((118, 198), np.int8), 1, constant_values=100), CELL)


def _furnished(sensor, parameters):
    loop = ClosedLoop(_room())
    loop.world.boxes.append(Box(4.0, 2.0))
    loop.world.people.append(Person(3.0, 1.0, stops=[(3.0, 5.0), (3.0, 1.0)]))
    localiser = Localiser(drift=(0.05, 0.01), period=0.1)
    return loop, loop.add_robot(START, [sensor], localiser, parameters)


def _message_cost(sensor, data_type, to_message, from_message, count):
    progress(f"sensing: {data_type}")
    loop, (_, equipment, stack) = _furnished(sensor, {"scan.data_type": data_type})
    reading, using = [], []
    for tick in range(2 * count):
        for message in equipment.messages(loop.now + tick * 0.05):
            if isinstance(message, PoseMessage):
                stack.deliver(message)
                continue
            seen = message.observation
            converted = to_message(seen)
            serialised = serialize_message(converted)
            began = time.thread_time()
            received = deserialize_message(serialised, type(converted))
            between = time.thread_time()
            stack.server.observe("scan", from_message(seen.frame, seen.stamp, received))
            stack.server.settle()
            reading.append(between - began)
            using.append(time.thread_time() - between)
        loop.world.people[0].walk(0.05, [])
    marks = sum(len(each.points) for each in stack.server.world.layers.overlays)
    return {"The planner": 1e3 * median(using), "rclpy": 1e3 * median(reading), "Marks": marks}


def _cpu_seconds(pid):
    user, system = File(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle_share(seconds=IDLE_TIME):
    loop, (_, equipment, _) = _furnished(Lidar(noise=0.01, sweeps=True), {})
    equipment.localiser.period = 1.0
    with Client() as client:
        client.send_map(map_bytes(loop.world.grid))
        client.await_landmarks()
        publisher = RobotPublisher(client.ros.node)
        publisher.publish(*equipment.mounts())

        def feed(seconds):
            began = time.monotonic()
            for tick in range(round(seconds * 50)):
                time.sleep(max(began + tick / 50 - time.monotonic(), 0))
                for message in equipment.messages(time.time()):
                    publisher.publish(message)
                loop.world.people[0].walk(0.02, [])

        feed(3)
        before = _cpu_seconds(client.planner.pid)
        feed(seconds)
        share = 100 * (_cpu_seconds(client.planner.pid) - before) / seconds
        client.ros.spin_for(0.5)
        if client.status["explanation"] != "waiting for a goal" or client.status["warning"]:
            raise RuntimeError(f"the node was not idle with a working lidar: {client.status}")
        return share


def _withdrawals(kind, count):
    """The query is Dijkstra's search to and fro through a maze of 4 M cells, for up to 2 s."""
    progress(f"withdrawal by a {kind}")
    data = np.zeros((2000, 2000), np.int8)
    data[140::40, :-20] = data[160::40, 20:] = 100
    blocked = data.copy()
    blocked[55:65, 70:74] = 100
    maps = [map_bytes(Grid(each, CELL)) for each in (data, blocked)]
    scans = [
        scan_message(Scan("base_link", 0.0, -0.1, 0.01, 0.05, 3.0, np.full(21, distance)))
        for distance in (np.inf, 2.5)
    ]
    waypoints = [stamped(pose) for pose in [(50.0, 99.7), START] * 30]
    slow = action_goal(ComputePathThroughPoses, waypoints, stamped(START))
    with Client(heuristic="zero", pose_timeout=600, scan_timeout=600) as client:
        ros = client.ros
        paths = ros.subscribe(Path, "plan", LATCHED, raw=True)
        queries = ActionClient(ros.node, ComputePathThroughPoses, "compute_path_through_poses")
        client.send_map(maps[0])
        client.await_robot(START)
        ros.wait_until(queries.server_is_ready, "Nav2's action")

        def change(to):
            client.send_map(maps[to]) if kind == "map" else ros.publish("scan", scans[to])

        def has_straight_path():
            change(0)
            ros.spin_for(0.05)
            paths.clear()
            client.send_goal((6.0, 3.0, 0.0))
            ros.wait_until(lambda: paths and len(path_points(paths[-1])), "a path")
            return np.ptp(path_points(paths[-1])[:, 1]) < CELL

        waits = []
        for trial in range(count):
            ros.wait_until(has_straight_path, "the way to be open")
            query = ros.result(queries.send_goal_async(slow))
            answer = query.get_result_async()
            ros.spin_for(0.05 + 0.03 * (trial % 7))
            began = time.perf_counter()
            change(1)
            ros.wait_until(lambda: not len(path_points(paths[-1])), "the withdrawal")
            waits.append(1e3 * (time.perf_counter() - began))
            if answer.done():
                raise RuntimeError("the query ended before the path was withdrawn")
            query.cancel_goal_async()
            ros.result(answer)
    worst = {"99th percentile": np.percentile(waits, 99), "Worst": max(waits)}
    return {"By": kind, "Trials": count, "Median": median(waits), **worst}
