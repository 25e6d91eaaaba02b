"""What a client of the running node waits for, over DDS."""

from statistics import fmean, geometric_mean, median

from nav_msgs.msg import OccupancyGrid, Path
from std_srvs.srv import Trigger

from astar_planner import Planner
from astar_planner.ros.messages import LATCHED
from benchmarks.client import Client, map_bytes, path_points, plainly_serialised
from benchmarks.report import progress, timed
from benchmarks.workload import small_and_large, with_box

REPEATS = 5


def run(cases, options, report):
    overheads, waits = {}, []
    for case in cases:
        progress(f"node: {case.name}")
        with Client() as client:
            client.send_map(map_bytes(case.grid))
            client.await_landmarks()
            overheads[case.name] = {"Map": case.name} | _goal_to_path(client, case)
            if any(case is each for each in small_and_large(cases)):
                waits.append({"Map": case.name} | _other_waits(client, case))
    report.table(
        "From goal to path through the node",
        "Mean milliseconds, from publishing a goal to receiving the Path's bytes in another "
        "process. The node adds that, less the same plan in the library.",
        list(overheads.values()),
    )
    report.table(
        "Other waits on the node",
        "Median milliseconds. `get_plan` includes a Python client's reading of the Path. A change "
        "of `robot_radius` counts until the next query is answered.",
        waits,
    )
    if shares := [overheads[case.name]["Share"] for case in cases if case.large]:
        work = "The node adds: share of rclpy's time to build and serialise the Path"
        report.target(work, geometric_mean(shares), at_most=0.25)


def _goal_to_path(client, case):
    planner = Planner(case.grid)
    planner.prepare()
    paths = client.ros.subscribe(Path, "plan", LATCHED, raw=True)
    client.ros.wait_until(lambda: paths, "the first, empty path")

    def round_trip(goal):
        client.send_goal(goal)
        client.ros.wait_until(lambda: len(path_points(paths[-1])), "a path")

    samples = []
    for start, goal in (case.ends[0], *case.ends):  # the first waits for DDS discovery
        client.await_robot(start)
        client.ros.spin_for(0.03)  # a goal finds the node idle
        client.status = {}
        whole, _ = timed(round_trip, goal)
        in_node = client.ros.wait_until(lambda: client.status.get("planning_time"), "a status")
        client.ros.call(Trigger, "astar_planner/cancel")
        client.ros.wait_until(lambda: not len(path_points(paths[-1])), "an empty path")
        library, plan = timed(planner.plan, start, goal)
        plain, _ = timed(plainly_serialised, plan.poses)
        samples.append((len(plan.poses), whole, 1000 * float(in_node), library, plain))
    poses, whole, planning, library, plain = map(fmean, zip(*samples[1:], strict=True))
    return {
        "Poses": poses,
        "Goal to path": whole,
        "Of that, planning": planning,
        "Library": library,
        "The node adds": whole - library,
        "rclpy builds and serialises": plain,
        "Share": (whole - library) / plain,
    }


def _other_waits(client, case):
    point = case.ends[0, 0]
    get_plan = median(timed(client.get_plan, *ends)[0] for ends in case.ends)

    def change_radius(radius):
        client.configure(robot_radius=radius)
        client.await_map(point)

    change = median(timed(change_radius, 0.21 - 0.01 * n)[0] for n in range(REPEATS))
    costmaps = client.ros.subscribe(OccupancyGrid, "astar_planner/costmap", LATCHED, raw=True)
    first_costmap, _ = timed(client.ros.wait_until, lambda: costmaps, "a costmap")

    def change_map(serialised):
        costmaps.clear()
        client.send_map(serialised)
        client.ros.wait_until(lambda: costmaps, "a new costmap")

    changes = []
    for n in range(REPEATS):
        client.ros.spin_for(1.1)  # maps come a second or more apart
        changed = with_box(case.grid, case.trips[0, 1], 1.0 + 0.5 * n)
        changes.append(timed(change_map, map_bytes(changed))[0])
    return {
        "`get_plan`": get_plan,
        "A parameter change": change,
        "Subscribing, to the first costmap": first_costmap,
        "A changed map, to its costmap": median(changes),
    }
