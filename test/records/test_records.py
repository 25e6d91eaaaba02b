"""A failure's record repeats it, stays within its room, and never holds the server up."""

import json
import math
import resource
import shlex
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

from astar_planner import Grid, Settings, load_map
from astar_planner.cli.main import main
from astar_planner.demo.recorder import Recorder
from astar_planner.maps.layers import Layers, Marks
from astar_planner.maps.map_files import save_map
from astar_planner.navigation.failure import Failure
from astar_planner.navigation.queries import PlanQuery
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.records import keeper
from astar_planner.records.keeper import RecordKeeper, RecordSettings
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.transforms import Stamped, Transform
from harness.rooms import room
from support.lanes import hall, save_ring
from support.scenes import random_grid

NASTY = "$(touch pwned) `touch pwned`; '\"\n--plot ../é"
WALL = np.column_stack([np.full(200, 4.0), np.linspace(0, 6, 200)])
FLOOR = room(size=(8.0, 6.0))


class Desk:
    """A keeper with its folder and its log."""

    def __init__(self, folder, **settings):
        self.folder, self.log = folder, []
        self.keeper = RecordKeeper(folder, lambda: RecordSettings(**settings), self.log.append)

    def add(self, failure):
        self.keeper.add(failure)
        self.keeper.flush(60)

    @property
    def records(self):
        return sorted(self.folder.iterdir()) if self.folder.is_dir() else []


def failure(number=0, grid=FLOOR, marks="lidar"):
    layers = Layers(grid, Settings(), [Marks(marks, WALL)])
    return Failure("no_path", NASTY, layers, (1.0, 3.0, -1e-17), [(6.0, 1 + number / 10, 0.0)])


@pytest.fixture
def repeat(monkeypatch, capsys):
    def run(record, *options):
        monkeypatch.chdir(record)
        program, *arguments = shlex.split((record / "repeat.sh").read_text().splitlines()[-1])
        code = main([*arguments, "--json", *options])
        out, errors = capsys.readouterr()
        assert program == "astar-planner" and code < 2, errors
        return json.loads(out)

    return run


def at(*pose):
    return Stamped("map", Transform.from_pose(*pose))


def serve(desk, grid, **parameters):
    localisation, clock = Localisation(lambda: 1.0), lambda: 1.0
    configuration = Configuration.from_parameters({"landmarks": 0, **parameters})
    server = Server(Recorder(clock), localisation, configuration, clock=clock)
    server.world.on_failure = desk.add
    server.set_map("map", grid)
    localisation.add_transform("base_link", at(2, 2))
    return server


def ask(server, *goals, **query):
    answers = []
    server.plan(PlanQuery([at(*goal) for goal in goals], **query), answers.append)
    server.settle()
    return answers[0]


@pytest.mark.parametrize("seed", range(20))
def test_a_saved_map_is_exactly_the_grid(tmp_path, seed):
    grid = random_grid(np.random.default_rng(seed))
    loaded = load_map(save_map(tmp_path / "map.yaml", grid))
    assert loaded.same_geometry(grid) and np.array_equal(loaded.data, grid.data)


@pytest.mark.slow
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"footprint": "[[0.4, 0.2], [0.4, -0.2], [-0.3, -0.2], [-0.3, 0.2]]"},
        {"max_iterations": 300},
    ],
)
def test_each_failed_query_is_repeated_word_for_word(tmp_path, repeat, parameters):
    desk, rng, reasons = Desk(tmp_path), np.random.default_rng(1), set()
    server = serve(desk, room((5, 0, 5.2, 6), size=(8.0, 6.0)), cost_layers=[NASTY], **parameters)
    server.set_keepout("map", Grid([[100, 30]], 0.7, (0.5, 4.0, 0.3)))
    server.set_keepout("map", Grid([[100, 80]], 0.8, (3.0, 0.5, 0.0)), "filter", 100)
    server.set_costs(NASTY, "map", Grid([[90]], 2.0, (2.0, 2.0, 0.0)))
    for _ in range(16):
        start, *goals = rng.uniform((0, 0, -3), (6, 6.5, 3), (rng.integers(2, 4), 3))
        answer = ask(server, *goals, start=at(*start), tolerance=rng.choice([None, 0.05]))
        assert len(desk.records) == bool(answer.error)
        for record in desk.records:
            result = repeat(record)
            assert (result["status"], result["explanation"]) == (
                answer.error.reason,
                str(answer.error),
            )
            reasons.add(result["status"])
            shutil.rmtree(record)
    assert len(reasons) >= 3


def test_the_costs_in_a_record_are_those_of_the_node(tmp_path, repeat):
    server = serve(desk := Desk(tmp_path), FLOOR, cost_layers=["traffic"])
    server.set_costs("traffic", "map", Grid([[40]], 6.0, (0.0, 0.0, 0.0)))
    server.set_keepout("map", Grid([[80]], 6.0, (4.0, 0.0, 0.0)), "filter", 100)
    cost = ask(server, (7, 2, 0)).plan.cost
    assert ask(server, (9, 2, 0)).error and cost > 10
    assert repeat(desk.records[0], "--goal", "7", "2")["cost"] == pytest.approx(cost)


@pytest.mark.slow
def test_a_goal_is_recorded_when_it_is_given_up_with_lanes_whose_file_has_gone(tmp_path, repeat):
    desk, lanes = Desk(tmp_path / "records"), save_ring(tmp_path / "ring; rm.geojson")
    server = serve(desk, hall(), lanes_file=str(lanes), closed_lanes=[10], retry_timeout=0)
    lanes.unlink()
    server.set_goal(at(10, 2))
    server.settle()
    (record,) = desk.records
    saved, result = json.loads((record / "failure.json").read_text()), repeat(record)
    assert (saved["format"], saved["reason"], result["status"]) == (1, "no_path", "no_path")
    assert "lane 10" in result["explanation"] and result["explanation"] in saved["explanation"]


def test_a_goal_that_arrives_is_cancelled_or_is_still_tried_leaves_none(tmp_path):
    server = serve(desk := Desk(tmp_path), FLOOR)
    for goal in (at(2, 2), at(20, 2)):
        server.set_goal(goal)
        server.settle()
    server.cancel()
    assert ask(server, (3, 3, 0), tolerance=math.nan).error and desk.records == []


def test_users_text_stays_text(tmp_path, repeat):
    (desk := Desk(tmp_path / NASTY.replace("/", ""))).add(failure(marks=NASTY))
    (record,) = desk.records
    assert shlex.split(desk.log[0].partition(": sh ")[2]) == [str(record / "repeat.sh")]
    command = (record / "repeat.sh").read_text().splitlines()[4:]
    assert len(command) == 1 and shlex.split(command[0]) == command[0].split()
    assert repeat(record)["blocker"]["x"] == pytest.approx(4, abs=0.05)


def test_only_the_last_few_are_kept_and_nothing_else_is_touched(tmp_path):
    (tmp_path / "notes").mkdir()
    desk = Desk(tmp_path, failure_records=3)
    for number in range(5):
        desk.add(failure(number))
    *records, notes = desk.records
    goals = [json.loads((each / "failure.json").read_text())["goals"][0][1] for each in records]
    assert goals == [1.2, 1.3, 1.4] and notes.name == "notes"


def test_they_stay_within_their_size(tmp_path):
    desk = Desk(tmp_path, failure_records_size=0.02)
    for number in range(5):
        desk.add(failure(number))
    kept = desk.records
    assert len(kept) > 1 and sum(file.stat().st_size for file in tmp_path.glob("*/*")) <= 20_000
    desk.add(failure(grid=Grid(np.random.default_rng(0).integers(0, 101, (300, 300)), 0.05)))
    assert desk.records == kept and "raise failure_records_size" in desk.log[-1]


def test_retries_make_one_record_and_none_is_written_if_none_is_wanted(tmp_path):
    desk, unwanted = Desk(tmp_path / "a"), Desk(tmp_path / "b", failure_records=0)
    for _ in range(3):
        desk.add(failure())
        unwanted.add(failure())
    assert len(desk.records) == 1 and not unwanted.folder.exists()


def test_a_disk_that_fills_is_a_warning_and_costs_no_older_record(tmp_path):
    (desk := Desk(tmp_path, failure_records=1)).add(failure())
    kept, limits = desk.records, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        desk.add(failure(1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert desk.records == kept and "no record of this no_path was saved" in desk.log[-1]
    desk.add(failure(2))
    assert len(desk.records) == 1 and desk.records != kept


def test_a_disk_that_hangs_holds_no_answer_up(tmp_path, monkeypatch):
    disk, desk = threading.Event(), Desk(tmp_path)
    monkeypatch.setattr(keeper, "write_record", lambda *_: disk.wait(60))
    server = serve(desk, FLOOR)
    server.world.on_failure = desk.keeper.add
    assert all(ask(server, (20 + number, 2, 0)).error for number in range(20)) and not desk.log
    disk.set()
    desk.keeper.flush(60)
    assert 1 <= len(desk.log) <= 1 + keeper.MOST_WAITING


@pytest.mark.slow
def test_a_record_of_the_first_format_is_still_read(repeat):
    record = Path(__file__).with_name("format_1")
    saved, result = json.loads((record / "failure.json").read_text()), repeat(record)
    assert (saved["format"], result["status"]) == (1, saved["reason"])


def test_zones_go_into_the_record(tmp_path, repeat):
    corners = [[4, -1], [5, -1], [5, 7], [4, 7], [4, -1]]
    geometry = {"type": "Polygon", "coordinates": [corners]}
    zone = {"properties": {"metadata": {"keepout": True}}, "geometry": geometry}
    (file := tmp_path / "zones.geojson").write_text(json.dumps({"features": [zone]}))
    server = serve(desk := Desk(tmp_path / "records"), FLOOR, zones_file=str(file))
    file.unlink()
    error = ask(server, (7, 2, 0)).error
    assert "keepout" in str(error) and repeat(desk.records[0])["explanation"] == str(error)
