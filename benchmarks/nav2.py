"""How soon Nav2's goals are acknowledged, whatever the node is doing, and answered."""

import gc
import time
from statistics import median
from uuid import uuid4

import numpy as np
from action_msgs.msg import GoalInfo, GoalStatus
from action_msgs.srv import CancelGoal
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from unique_identifier_msgs.msg import UUID

from astar_planner import Planner, Settings
from benchmarks.client import Client, map_bytes, plainly_serialised, stamped
from benchmarks.report import progress, timed
from benchmarks.workload import small_and_large, with_box
from harness.nav2 import ACTION_NAMES, action_goal

NAVIGATOR_PATIENCE = 20  # ms
TYPICAL_POSES, REPEATS = 1000, 40
PAUSE = 0.005  # s between goals


class Navigator(Client):
    """Sends goals as Nav2's behaviour tree does, and times their acknowledgement.

    It calls the actions' own services. rclpy's ActionClient also reads the status of every recent
    goal, which takes Python longer than the acknowledgement, and Nav2's client is C++.
    """

    def __init__(self, case, **parameters):
        super().__init__(**parameters)
        self.send_map(map_bytes(case.grid))
        self._somewhere = case.ends[0, 0]
        self.await_map(self._somewhere)
        for stops in (2, 3):  # the first calls wait for DDS discovery
            self.finish(self.ask(*[self._somewhere] * stops)[1])

    def ask(self, start, *goals):
        """Return the milliseconds to the acknowledgement, and a handle: the action and goal id."""
        action = ComputePathToPose if len(goals) == 1 else ComputePathThroughPoses
        service, goal_id = action.Impl.SendGoalService, UUID(uuid=list(uuid4().bytes))
        goal = action_goal(action, list(map(stamped, goals)), stamped(start))
        request = service.Request(goal_id=goal_id, goal=goal)
        milliseconds, response = timed(self._call, action, "send_goal", service, request)
        if not response.accepted:
            raise RuntimeError("a goal was rejected")
        return milliseconds, (action, goal_id)

    def ping(self):
        """The milliseconds to acknowledge a goal that needs no search."""
        return self.ask(self._somewhere, self._somewhere)[0]

    def cancel(self, handle):
        action, goal_id = handle
        request = CancelGoal.Request(goal_info=GoalInfo(goal_id=goal_id))
        self._call(action, "cancel_goal", CancelGoal, request)

    def finish(self, handle):
        action, goal_id = handle
        service = action.Impl.GetResultService
        answer = self._call(action, "get_result", service, service.Request(goal_id=goal_id))
        if answer.status != GoalStatus.STATUS_SUCCEEDED:
            raise RuntimeError(f"an action failed: {answer.result.error_msg}")
        return answer.result

    def _call(self, action, name, service, request):
        return self.ros.call(service, f"{ACTION_NAMES[action]}/_action/{name}", request)


def run(cases, options, report):
    gc.disable()  # this client's own collections would pass for the node's delay
    try:
        _run(cases, options, report)
    finally:
        gc.enable()


def _run(cases, options, report):
    round_trips, rows, costs = [], [], []
    for case in small_and_large(cases):
        progress(f"nav2: {case.name}")
        with Navigator(case) as navigator:
            navigator.await_landmarks()
            round_trips += _round_trips(navigator, case)
            costs.append({"Map": case.name} | _cost_of_an_action(navigator, case))

    case, count = small_and_large(cases)[-1], 100 if options.quick else 1000
    for situation, acknowledgements in SITUATIONS.items():
        progress(f"nav2: {case.name}, {situation}")
        times = np.array(list(acknowledgements(case, count)))
        late = int((times > NAVIGATOR_PATIENCE).sum())
        rows.append(
            {"While": situation, "Goals": count, "Median ms": median(times)}
            | {"Worst ms": times.max(), f"Over {NAVIGATOR_PATIENCE} ms": late}
        )
        work = f"Nav2 goal acknowledged while {situation}: ms, worst of {count:,}"
        report.target(work, times.max(), at_most=NAVIGATOR_PATIENCE)

    report.table("Acknowledging Nav2's goals", f"On {case.name}, from a Python client.", rows)
    note = "From sending a goal to holding its result, a Python client's reading of it included."
    report.table("Round trips of Nav2's actions", note, round_trips)
    note = f"Milliseconds of CPU, for the trip that is nearest to {TYPICAL_POSES:,} poses."
    report.table("What an action costs the node", note, costs)
    work = "The node's CPU for an action: share of rclpy's to build and serialise the Path"
    report.target(work, costs[-1]["Share"], at_most=0.7)


def _cost_of_an_action(navigator, case):
    planner = Planner(case.grid)
    plans = ((planner.plan(*ends).poses, ends) for ends in case.ends)
    poses, ends = min(plans, key=lambda each: abs(len(each[0]) - TYPICAL_POSES))
    node, plain = [], []
    for _ in range(REPEATS):
        before = navigator.cpu_milliseconds()
        navigator.finish(navigator.ask(*ends)[1])
        node.append(navigator.cpu_milliseconds() - before)
        before = time.thread_time()
        plainly_serialised(poses)
        plain.append(1000 * (time.thread_time() - before))
    return {
        "Poses": len(poses),
        "The node": median(node),
        "rclpy builds and serialises": median(plain),
        "Share": median(node) / median(plain),
        "The node's MB": navigator.megabytes(),
    }


def _round_trips(navigator, case):
    def round_trip(stops):
        return navigator.finish(navigator.ask(*stops)[1])

    waypoints = np.roll(case.ends[:, 1], 1, axis=0)
    for name, trips in [
        ("compute_path_to_pose", case.ends),
        ("compute_path_through_poses", np.insert(case.ends, 1, waypoints, axis=1)),
    ]:
        times, results = zip(*(timed(round_trip, stops) for stops in trips), strict=True)
        yield {
            "Map": case.name,
            "Action": f"`{name}`",
            "Median poses": median(len(result.path.poses) for result in results),
            "Median ms": median(times),
            "Worst ms": max(times),
        }


def _while_searching(case, count):
    """Each goal starts a search of most of the map, and the next one comes in the middle of it."""
    with Navigator(case, heuristic="zero", landmarks=0) as navigator:
        _, earlier = navigator.ask(*case.ends[case.longest])
        for index in range(count):
            time.sleep(PAUSE)
            # Ends that swap are a new goal, which no kept route answers.
            milliseconds, handle = navigator.ask(*np.roll(case.ends[case.longest], index + 1, 0))
            if index % 50:  # the others run to the end, so that long Paths get built too
                navigator.cancel(earlier)
            earlier = handle
            yield milliseconds


def _while_building_landmarks(case, count):
    """A node puts off a second build, so each build gets a new node."""
    build_seconds = timed(Planner(case.grid).prepare)[0] / 1000
    while count:
        with Navigator(case, landmarks=0) as navigator:
            navigator.configure(landmarks=Settings.landmarks)
            end = time.monotonic() + build_seconds
            while count and time.monotonic() < end:
                count -= 1
                yield navigator.ping()
                time.sleep(PAUSE)


def _while_maps_arrive(case, count):
    """One goal right behind each map, and nine more while the node takes it in."""
    maps = [map_bytes(with_box(case.grid, case.trips[0, 1], side)) for side in (1.0, 2.0)]
    with Navigator(case) as navigator:
        for index in range(count):
            if index % 10 == 0:
                navigator.send_map(maps[index // 10 % 2])
            yield navigator.ping()
            time.sleep(PAUSE)


SITUATIONS = {
    "searching": _while_searching,
    "building landmarks": _while_building_landmarks,
    "a large map arrives": _while_maps_arrive,
}
