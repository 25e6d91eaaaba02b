"""`astar-planner demo` as a user runs it, and a few goals of the driving benchmark."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from astar_planner import Grid, load_map
from astar_planner.cli.main import main
from astar_planner.demo import OFFICE
from astar_planner.demo.mission import Mission
from astar_planner.demo.models import BODY_RADIUS, MODELS
from astar_planner.demo.network import Network
from astar_planner.demo.places import LONGEST_LEG, Places
from astar_planner.demo.simulator import BuiltInSimulator
from astar_planner.demo.world import Box
from benchmarks.drive import drive
from harness import reference

DEMO = [sys.executable, "-m", "astar_planner.cli.main", "demo"]

pytestmark = pytest.mark.slow


def hall():
    """A walled hall of 7 x 3 m, turned, at UTM coordinates."""
    return Grid(np.pad(np.zeros((30, 70)), 1, constant_values=100), 0.1, (5e5, 4e6, 0.7))


def test_the_demo_prints_its_plans_and_saves_pictures_in_any_folder(tmp_path):
    run = subprocess.run(
        [*DEMO, "--goals", "1"], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(re.findall(r"ok: [\d.]+ m in [\d.]+ ms", run.stdout)) >= 2
    assert "a box that the map lacks" in run.stdout
    assert "Reached 1 of 1 goals" in run.stdout
    assert sorted(file.name for file in tmp_path.iterdir()) == ["demo.gif", "demo.png"]
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames > 50


def test_the_demo_drives_a_car_with_the_real_nodes(tmp_path):
    Image.fromarray(np.pad(np.full((60, 110), 255, np.uint8), 1)).save(tmp_path / "hall.png")
    keys = "resolution: 0.05", "origin: [0, 0, 0]", "occupied_thresh: 0.65", "free_thresh: 0.196"
    (tmp_path / "hall.yaml").write_text("\n".join(["image: hall.png", "negate: 0", *keys]))
    options = ["--robot", "car", "--map", "hall.yaml", "--start", "4", "1.5", "--goals", "1"]
    run = subprocess.run(
        [*DEMO, *options], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Reached 1 of 1 goals" in run.stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_demo_leaves_no_node_running(tmp_path, how):
    # As a script's background job starts: with SIGINT ignored.
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *DEMO]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        assert any(line.startswith("Goal 1") for line in demo.stdout)
        nodes = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text().split()
        demo.send_signal(how)
        assert demo.wait(60) == 130
    assert len(nodes) == 2
    assert not any(Path("/proc", pid).exists() for pid in nodes)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["--goals", "0"], "--goals"), (["--port", "70000"], "--port")],
)
def test_bad_options_are_refused(capsys, arguments, complaint):
    assert main(["demo", *arguments]) == 2
    assert complaint in capsys.readouterr().err


def test_the_demo_keeps_out_of_the_users_network(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "42")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    monkeypatch.setenv("CYCLONEDDS_URI", "file:///peers.xml")
    with Network() as network:
        assert network.node.context.get_domain_id() not in (0, 42)
        assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert "CYCLONEDDS_URI" not in os.environ
        if os.environ.get("ROS_DISTRO") == "humble":
            assert os.environ["ROS_LOCALHOST_ONLY"] == "1"
        for topic in ("cmd_vel", "/clock", "/tf"):
            assert network.node.resolve_topic_name(topic).startswith("/demo_")


def test_a_program_that_dies_is_reported_with_its_output():
    with Network() as network, pytest.raises(ChildProcessError, match="code 1:\nout of order"):
        network.start("broken", [sys.executable, "-c", "raise SystemExit('out of order')"])
        network.wait_for(lambda: False, "the impossible")


def test_random_goals_are_reached_with_no_contact():
    grid = load_map(OFFICE)
    trips = drive(grid, 3, reach=6.0, box_every=1)
    assert all(trip.reached and not trip.contacts for trip in trips), list(map(str, trips))
    assert min(reference.clearance(grid, trip.track) for trip in trips) > BODY_RADIUS


def test_a_goal_that_was_moved_does_not_count_as_reached():
    places = Places(hall())
    x, y = places.grid.to_world((25.0, 16.0))
    with Network() as network:
        mission = Mission(network, BuiltInSimulator(network, places.grid, places.start), places)
        mission.add_box(Box(x, y, 0.2))
        trip = mission.drive_to((x, y, 0.0))
    assert trip.moments[-1].status.message == "arrived"
    assert not trip.reached
    assert not trip.contacts


def test_a_tour_keeps_to_floor_that_can_be_reached_in_short_legs():
    data = np.zeros((20, 300))
    data[:, 30] = 100
    places = Places(Grid(data, 0.5))
    stops = np.array([places.start, *places.tour(4)])
    legs = np.linalg.norm(np.diff(stops[:, :2], axis=0), axis=1)
    assert (stops[:, 0] > 15.5).all(), "the small room at the origin is no place for a tour"
    assert ((legs > 10) & (legs <= LONGEST_LEG)).all()


def test_a_tour_parks_a_car_with_room_beyond_its_padding():
    places = Places(load_map(OFFICE), model=MODELS["car"])
    assert min(places.world.gap(places.model, goal) for goal in places.tour(4)) > 0.15


def test_no_box_is_dropped_where_it_would_close_the_way():
    corridor = Grid(np.pad(np.zeros((21, 200)), 1, constant_values=100), 0.05)
    path = np.linspace((0.5, 0.575, 0.0), (9.5, 0.575, 0.0), 180)
    assert Places(corridor).box_on(path, path[0]) is None


def test_a_map_with_no_floor_is_refused():
    with pytest.raises(ValueError, match="no free floor"):
        Places(Grid(np.full((50, 50), -1), 0.05))
