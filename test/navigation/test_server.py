"""The server's threads: what goes out, and in which order, when things happen in mid-search."""

import queue
import threading
import time
from collections import Counter

import numpy as np
import pytest

from astar_planner import Grid, Planner
from astar_planner.navigation.inbox import MOST_WAITING
from astar_planner.navigation.queries import PlanQuery
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.sensing.localisation import Localisation
from harness import reference
from harness.rooms import room
from support.planner_scenes import GOAL, PILLAR, START, WALL, at, scan_of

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
        self.explanations, self.listening = [], False
        self.gate, self.searched = threading.Event(), threading.Event()
        self.gate.set()

    def path(self, frame, poses):
        self.order.append("path")
        self.paths.append(poses)

    def status(self, status, values):
        self.messages.append(status.message)
        self.explanations.append(status.explanation)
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


def configured(**parameters):
    return Configuration.from_parameters({"landmarks": 0, "scan_timeout": DEADLINE, **parameters})


@pytest.fixture
def out():
    return Recorder()


@pytest.fixture
def server(out):
    class Gated(Planner):
        def plan(self, *arguments, **options):
            result = super().plan(*arguments, **options)
            out.searched.set()
            out.gate.wait(DEADLINE)
            return result

        def plan_through(self, *arguments, **options):
            raise MemoryError("injected")

    localisation = Localisation()
    localisation.add_transform("base_link", at(*START), static=True)
    server = Server(out, localisation, configured(), make_planner=Gated.from_layers)
    server.set_map("map", room())
    server.start()
    wait_until(lambda: "waiting for a goal" in out.explanations)
    yield server
    out.gate.set()
    server.stop()


def test_the_path_goes_out_before_the_status_the_markers_and_the_log(server, out):
    out.order.clear()
    server.set_goal(at(*GOAL))
    wait_until(lambda: "ok" in out.order)
    assert out.order[:4] == ["path", "status", "markers", "ok"]


def test_a_path_that_a_newer_map_blocks_never_goes_out(server, out):
    out.hold_a_search(lambda: server.set_goal(at(*GOAL)))
    newer = room(PILLAR, size=(12, 7))
    server.set_map("map", newer)
    out.gate.set()
    wait_until(out.routes)
    assert reference.clearance(newer, out.routes()[0]) >= 0.22 - 1e-9


def test_a_path_too_narrow_for_newer_settings_never_goes_out(server, out):
    server.set_map("map", room(PILLAR))
    out.hold_a_search(lambda: server.set_goal(at(*GOAL)))
    server.configure(configured(robot_radius=0.85))
    out.gate.set()
    wait_until(out.routes)
    assert reference.clearance(room(PILLAR), out.routes()[0]) >= 0.85 - 1e-9


def test_the_path_to_a_replaced_goal_never_goes_out(server, out):
    out.hold_a_search(lambda: server.set_goal(at(*GOAL)))
    server.set_goal(at(2, 2))
    out.gate.set()
    wait_until(out.routes)
    assert out.routes()[0][-1, :2] == pytest.approx((2, 2))


@pytest.mark.parametrize(
    "outdate",
    [
        lambda server: server.set_map("map", room(PILLAR)),
        lambda server: server.set_goal(at(2, 2)),
    ],
)
@pytest.mark.slow
def test_during_a_long_search_the_old_path_is_withdrawn_and_the_heart_beats(server, out, outdate):
    server.set_goal(at(*GOAL))
    wait_until(out.routes)
    out.hold_a_search(lambda: outdate(server))
    wait_until(lambda: len(out.paths[-1]) == 0)
    beats = len(out.messages)
    wait_until(lambda: len(out.messages) > beats + 1)
    assert set(out.messages[beats:]) == {"idle"}
    out.gate.set()
    wait_until(lambda: len(out.paths[-1]) and out.messages[-1] == "ok")


def test_the_last_arrival_is_not_repeated_during_the_search_for_the_next_goal(server, out):
    server.set_goal(at(*START))
    wait_until(lambda: "arrived" in out.messages and len(out.paths[-1]) == 0)
    out.hold_a_search(lambda: server.set_goal(at(*GOAL)))
    wait_until(lambda: out.messages[-1] == "idle")
    beats = len(out.messages)
    server.set_goal(at(2, 2))
    out.gate.set()
    wait_until(lambda: out.messages[-1] == "ok")
    assert "arrived" not in out.messages[beats:]


def test_every_query_of_a_flood_is_answered_once_and_none_touches_the_goal(server, out):
    server.set_goal(at(*GOAL))
    wait_until(out.routes)
    answers, query = queue.Queue(), PlanQuery([at(2, 2)])
    out.hold_a_search(lambda: server.plan(query, answers.put))
    cancels = [server.plan(query, answers.put) for _ in range(MOST_WAITING + 5)]
    cancels[0].set()
    out.gate.set()
    errors = [answers.get(timeout=DEADLINE).error for _ in range(MOST_WAITING + 6)]
    reasons = [error.reason if error else None for error in errors]
    assert Counter(reasons) == {"time_limit": 5, "cancelled": 1, None: MOST_WAITING}
    assert len(out.routes()) == 1 and len(out.paths[-1]) and out.messages[-1] == "ok"


def test_a_fault_in_a_query_leaves_the_goal_alive(server, out):
    server.set_goal(at(*GOAL))
    wait_until(out.routes)
    answers = queue.Queue()
    server.plan(PlanQuery([at(2, 2), at(3, 3)]), answers.put)
    assert "internal error" in str(answers.get(timeout=DEADLINE).error)
    server.set_map("map", room(PILLAR))
    wait_until(lambda: len(out.routes()) == 2 or "internal_error" in out.messages)
    assert reference.clearance(room(PILLAR), out.routes()[-1]) >= 0.22 - 1e-9


@pytest.mark.parametrize(
    "block",
    [
        lambda server: server.set_map("map", room(PILLAR)),
        lambda server: server.observe("scan", scan_of(np.where(np.arange(360) // 20 == 9, 3.5, 6))),
    ],
)
def test_a_blocked_path_is_withdrawn_while_a_query_holds_the_search_thread(server, out, block):
    server.set_goal(at(*GOAL))
    wait_until(out.routes)
    answers = queue.Queue()
    out.hold_a_search(lambda: server.plan(PlanQuery([at(8, 3)]), answers.put))
    block(server)
    wait_until(lambda: len(out.paths[-1]) == 0)
    server.check_path("map", out.routes()[0], answers.put)
    assert not answers.get(timeout=DEADLINE).valid
    out.gate.set()
    answer = answers.get(timeout=DEADLINE)
    wait_until(lambda: len(out.routes()) == 2 and out.messages[-1] == "ok")
    for poses in (answer.plan.poses, out.paths[-1]):
        assert np.hypot(*(poses[:, :2] - (4.5, 3.05)).T).min() > 0.2


@pytest.mark.slow
def test_the_heartbeat_stops_while_the_loop_hangs(server, out):
    hung, released = threading.Event(), threading.Event()
    server.check_path("map", np.zeros((1, 3)), lambda _: hung.set() or released.wait(DEADLINE))
    assert hung.wait(DEADLINE)
    beats, other = len(out.messages), Recorder()
    healthy = Server(other, Localisation(), configured())
    healthy.start()
    wait_until(lambda: sum("waiting for a map" in text for text in other.explanations) > 2)
    healthy.stop()
    assert len(out.messages) == beats
    released.set()
    wait_until(lambda: len(out.messages) > beats)


def test_the_goal_outlives_a_costmap_that_cannot_be_published(server, out):
    server.set_goal(at(*GOAL))
    wait_until(out.routes)
    out.costmaps, out.listening = None, True
    wait_until(lambda: "Traceback (most recent call last)" in out.order)
    server.set_map("map", room(PILLAR))
    wait_until(lambda: len(out.routes()) == 2 and out.messages[-1] == "ok")


def test_a_stopped_server_starts_again_with_its_map(server, out):
    for turn in (1, 2):
        server.set_goal(at(*GOAL))
        wait_until(lambda turn=turn: len(out.routes()) == turn)
        server.stop()
        assert len(out.paths[-1]) == 0 and out.messages[-1] == "cancelled"
        server.start()


@pytest.mark.slow
def test_a_costmap_is_made_only_for_a_listener_and_only_when_it_changes(server, out):
    server.set_goal(at(*GOAL))
    wait_until(lambda: out.messages.count("ok") >= 2)
    assert not out.costmaps
    out.listening = True
    wait_until(lambda: out.costmaps)
    server.set_map("map", room())
    wait_until(lambda: out.messages.count("ok") >= 3)
    server.set_map("map", room(PILLAR))
    wait_until(lambda: out.costmaps[-1][60, 100] == 254)
    assert len(out.costmaps) == 2


def test_a_map_too_fine_for_the_radii_is_refused_until_they_are_lowered(server, out):
    server.set_map("map", Grid(np.zeros((2, 3000)), 1e-4))
    wait_until(lambda: "map size refused" in out.order)
    server.set_goal(at(*GOAL))
    wait_until(out.routes)
    server.configure(configured(robot_radius=0, inflation_radius=0))
    wait_until(lambda: out.messages[-1].endswith("outside_map"))


def test_radii_too_large_for_one_map_take_effect_with_the_next(server, out):
    server.configure(configured(robot_radius=0, inflation_radius=0))
    server.set_map("map", Grid(np.zeros((2, 3000)), 1e-4))
    server.set_goal(at(*GOAL))
    wait_until(lambda: out.messages[-1].endswith("outside_map"))
    server.configure(configured(robot_radius=0.85, landmarks=0))
    wait_until(lambda: "parameters refused" in out.order)
    server.set_map("map", room(PILLAR))
    wait_until(out.routes)
    assert reference.clearance(room(PILLAR), out.routes()[0]) >= 0.85 - 1e-9


def ask(server):
    answers = queue.Queue()
    server.plan(PlanQuery([at(*GOAL)]), answers.put)
    return answers.get(timeout=DEADLINE)


def test_clearing_forgets_the_marks(server):
    server.observe("scan", scan_of(np.full(360, 0.8)))
    assert ask(server).error.reason == "no_path"
    server.clear_marks()
    assert ask(server).plan.length == pytest.approx(8, abs=0.01)


def test_clearing_never_opens_a_wall(server):
    server.set_map("map", room(WALL))
    for _ in range(100):
        server.clear_marks()
        assert ask(server).error.reason == "no_path"


def test_nothing_goes_out_after_the_last_empty_path(server, out):
    out.hold_a_search(lambda: server.set_goal(at(*GOAL)))

    def open_the_gate():
        wait_until(lambda: "cancelled" in out.messages)
        out.gate.set()

    threading.Thread(target=open_the_gate).start()
    server.stop()
    assert not out.routes() and out.messages[-1] == "cancelled"
