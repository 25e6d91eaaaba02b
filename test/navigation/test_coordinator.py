"""The worker thread: what goes out, and in which order, when things happen in mid-search."""

import queue
import threading
import time

import numpy as np
import pytest

from astar_planner import Grid, Planner, Settings
from astar_planner.navigation.coordinator import Coordinator
from astar_planner.navigation.inbox import MAX_QUERIES
from astar_planner.navigation.localisation import Localisation
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.queries import PlanQuery
from support import reference
from support.planner_scenes import GOAL, PILLAR, START, WALL, at, room, scan_of

DEADLINE = 120.0


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Recorder:
    """Outputs that remember, and a gate that holds each finished search until it is opened."""

    def __init__(self):
        self.order, self.paths, self.messages, self.costmaps = [], [], [], []
        self.listening = False
        self.gate, self.searched = threading.Event(), threading.Event()
        self.gate.set()

    def path(self, frame, poses):
        self.order.append("path")
        self.paths.append(poses)

    def status(self, status, values):
        self.messages.append(status.message)
        if status.message == "ok":
            self.order.append("status")

    def markers(self, frame, status):
        self.order.append("markers")

    def log(self, text, warning=False):
        self.order.append(text.split(":")[0])

    def wants_costmap(self):
        return self.listening

    def costmap(self, frame, grid, costmap):
        self.costmaps.append(costmap.copy())

    def ros_time(self):
        return time.time()

    def hold_a_search(self, start_it):
        self.gate.clear()
        self.searched.clear()
        result = start_it()
        assert self.searched.wait(DEADLINE)
        return result

    def routes(self):
        return [poses for poses in self.paths if len(poses)]


@pytest.fixture
def out(monkeypatch):
    recorder, plan = Recorder(), Planner.plan

    def gated(*args, **kwargs):
        result = plan(*args, **kwargs)
        recorder.searched.set()
        recorder.gate.wait(DEADLINE)
        return result

    monkeypatch.setattr(Planner, "plan", gated)
    return recorder


@pytest.fixture
def coordinator(out):
    localisation = Localisation()
    localisation.add_transform("base_link", at(*START), static=True)
    coordinator = Coordinator(out, localisation, Settings(landmarks=0), NodeSettings())
    coordinator.set_map("map", room())
    coordinator.start()
    wait_until(lambda: out.order.count("idle") == 2)
    yield coordinator
    out.gate.set()
    coordinator.stop()


def test_the_path_goes_out_before_the_status_the_markers_and_the_log(coordinator, out):
    out.order.clear()
    coordinator.set_goal(at(*GOAL))
    wait_until(lambda: "ok" in out.order)
    assert out.order[:4] == ["path", "status", "markers", "ok"]


def test_a_path_that_a_newer_map_blocks_never_goes_out(coordinator, out):
    out.hold_a_search(lambda: coordinator.set_goal(at(*GOAL)))
    newer = room(PILLAR, size=(12, 7))
    coordinator.set_map("map", newer)
    out.gate.set()
    wait_until(out.routes)
    assert reference.clearance(newer, out.routes()[0]) >= 0.22 - 1e-9


def test_a_path_too_narrow_for_newer_settings_never_goes_out(coordinator, out):
    coordinator.set_map("map", room(PILLAR))
    out.hold_a_search(lambda: coordinator.set_goal(at(*GOAL)))
    coordinator.configure(Settings(robot_radius=0.85), NodeSettings())
    out.gate.set()
    wait_until(out.routes)
    assert reference.clearance(room(PILLAR), out.routes()[0]) >= 0.85 - 1e-9


def test_the_path_to_a_replaced_goal_never_goes_out(coordinator, out):
    out.hold_a_search(lambda: coordinator.set_goal(at(*GOAL)))
    coordinator.set_goal(at(2, 2))
    out.gate.set()
    wait_until(out.routes)
    assert out.routes()[0][-1, :2] == pytest.approx((2, 2))


@pytest.mark.parametrize(
    "outdate",
    [
        lambda coordinator: coordinator.set_map("map", room(PILLAR)),
        lambda coordinator: coordinator.set_goal(at(2, 2)),
    ],
)
def test_during_a_long_search_the_old_path_is_withdrawn_and_the_heart_beats(
    coordinator, out, outdate
):
    coordinator.set_goal(at(*GOAL))
    wait_until(out.routes)
    out.hold_a_search(lambda: outdate(coordinator))
    wait_until(lambda: len(out.paths[-1]) == 0)
    beats = len(out.messages)
    wait_until(lambda: len(out.messages) > beats + 1)
    assert set(out.messages[beats:]) == {"idle"}
    out.gate.set()
    wait_until(lambda: len(out.paths[-1]) and out.messages[-1] == "ok")


def test_the_last_arrival_is_not_repeated_during_the_search_for_the_next_goal(coordinator, out):
    coordinator.set_goal(at(*START))
    wait_until(lambda: "arrived" in out.messages and len(out.paths[-1]) == 0)
    out.hold_a_search(lambda: coordinator.set_goal(at(*GOAL)))
    wait_until(lambda: out.messages[-1] == "idle")
    beats = len(out.messages)
    coordinator.set_goal(at(2, 2))
    out.gate.set()
    wait_until(lambda: out.messages[-1] == "ok")
    assert "arrived" not in out.messages[beats:]


def test_every_query_of_a_flood_is_answered_once_and_none_touches_the_goal(coordinator, out):
    coordinator.set_goal(at(*GOAL))
    wait_until(out.routes)
    answers, query = queue.Queue(), PlanQuery([at(2, 2)])
    out.hold_a_search(lambda: coordinator.plan(query, answers.put))
    cancels = [coordinator.plan(query, answers.put) for _ in range(MAX_QUERIES + 5)]
    cancels[0].set()
    out.gate.set()
    errors = [answers.get(timeout=DEADLINE).error for _ in range(MAX_QUERIES + 6)]
    reasons = [error.reason if error else None for error in errors]
    assert reasons == ["time_limit"] * 5 + [None, "cancelled"] + [None] * (MAX_QUERIES - 1)
    assert len(out.routes()) == 1 and len(out.paths[-1]) and out.messages[-1] == "ok"


def test_a_fault_in_a_query_leaves_the_goal_alive(coordinator, out, monkeypatch):
    coordinator.set_goal(at(*GOAL))
    wait_until(out.routes)
    answers = queue.Queue()
    monkeypatch.delattr(Planner, "plan_through")
    coordinator.plan(PlanQuery([at(2, 2), at(3, 3)]), answers.put)
    assert "internal error" in str(answers.get(timeout=DEADLINE).error)
    coordinator.set_map("map", room(PILLAR))
    wait_until(lambda: len(out.routes()) == 2 or "internal_error" in out.messages)
    assert reference.clearance(room(PILLAR), out.routes()[-1]) >= 0.22 - 1e-9


def test_a_blocked_path_is_withdrawn_while_a_query_searches_again(coordinator, out, monkeypatch):
    coordinator.set_goal(at(*GOAL))
    wait_until(out.routes)
    answers, plan = queue.Queue(), Planner.plan
    out.hold_a_search(lambda: coordinator.plan(PlanQuery([at(8, 3)]), answers.put))
    coordinator.set_map("map", room(PILLAR))

    def after_the_withdrawal(*arguments, **options):
        wait_until(lambda: len(out.paths[-1]) == 0)
        return plan(*arguments, **options)

    monkeypatch.setattr(Planner, "plan", after_the_withdrawal)
    out.gate.set()
    answer = answers.get(timeout=DEADLINE)
    wait_until(lambda: len(out.routes()) == 2 and out.messages[-1] == "ok")
    for poses in (answer.plan.poses, out.paths[-1]):
        assert reference.clearance(room(PILLAR), poses) >= 0.22 - 1e-9


def test_a_costmap_is_made_only_for_a_listener_and_only_when_it_changes(coordinator, out):
    coordinator.set_goal(at(*GOAL))
    wait_until(lambda: out.messages.count("ok") >= 2)
    assert not out.costmaps
    out.listening = True
    wait_until(lambda: out.costmaps)
    coordinator.set_map("map", room())
    wait_until(lambda: out.messages.count("ok") >= 3)
    coordinator.set_map("map", room(PILLAR))
    wait_until(lambda: out.costmaps[-1][60, 100] == 254)
    assert len(out.costmaps) == 2


def test_a_map_too_fine_for_the_radii_is_refused_until_they_are_lowered(coordinator, out):
    coordinator.set_map("map", Grid(np.zeros((2, 3000)), 1e-4))
    wait_until(lambda: "map size refused" in out.order)
    coordinator.set_goal(at(*GOAL))
    wait_until(out.routes)
    coordinator.configure(Settings(robot_radius=0, inflation_radius=0), NodeSettings())
    wait_until(lambda: out.messages[-1].endswith("outside_map"))


def test_radii_too_large_for_one_map_take_effect_with_the_next(coordinator, out):
    coordinator.configure(Settings(robot_radius=0, inflation_radius=0), NodeSettings())
    coordinator.set_map("map", Grid(np.zeros((2, 3000)), 1e-4))
    coordinator.set_goal(at(*GOAL))
    wait_until(lambda: out.messages[-1].endswith("outside_map"))
    coordinator.configure(Settings(robot_radius=0.85, landmarks=0), NodeSettings())
    wait_until(lambda: "parameters refused" in out.order)
    coordinator.set_map("map", room(PILLAR))
    wait_until(out.routes)
    assert reference.clearance(room(PILLAR), out.routes()[0]) >= 0.85 - 1e-9


def test_clearing_forgets_the_marks_at_once_and_never_the_walls(coordinator, out):
    answers = queue.Queue()

    def ask():
        coordinator.plan(PlanQuery([at(*GOAL)]), answers.put)
        return answers.get(timeout=DEADLINE)

    coordinator.configure(Settings(landmarks=0), NodeSettings(scan_timeout=DEADLINE))
    coordinator.add_scan(scan_of(np.full(360, 0.8)))
    assert ask().error.reason == "no_path"
    coordinator.clear_marks()
    assert ask().plan.length == pytest.approx(8, abs=0.01)
    coordinator.set_map("map", room(WALL))
    for _ in range(100):
        coordinator.clear_marks()
        assert ask().error.reason == "no_path"


def test_nothing_goes_out_after_the_last_empty_path(coordinator, out):
    out.hold_a_search(lambda: coordinator.set_goal(at(*GOAL)))

    def open_the_gate():
        wait_until(lambda: "cancelled" in out.messages)
        out.gate.set()

    threading.Thread(target=open_the_gate).start()
    coordinator.stop()
    assert not out.routes() and out.messages[-1] == "cancelled"
