"""`astar-planner plan`, as a person and a script use it."""

import json
import math
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from PIL import Image, ImageColor

from astar_planner import Grid, Planner, Settings, load_map
from astar_planner.cli.main import main

TRIP = "--start -2 -1 --goal 2 -1"


@pytest.fixture
def plan(room, capsys):
    """Run the command on the room, and return its exit code, output and errors."""

    def run(options, *more):
        try:
            code = main(["plan", str(room), *options.split(), *map(str, more)])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def drawing():
    pytest.importorskip("matplotlib")
    from astar_planner.plotting import drawing

    return drawing


def test_a_person_reads_the_length_and_anything_that_was_adjusted(plan, room):
    length = Planner(load_map(room)).plan((-2, -1), (2, -1)).length
    code, output, errors = plan(TRIP)
    assert (code, errors, len(output.splitlines())) == (0, "", 2)
    assert f"Path of {length:.2f} m" in output

    assert "way out" in plan("--start -0.1 0 --goal 2 -1")[1]
    assert "goal was moved" in plan("--start -2 -1 --goal 0 0")[1]
    assert "Partial" in plan(f"{TRIP} --max-iterations 50 --allow-partial")[1]


def test_json_holds_the_librarys_plan_under_the_given_settings(plan, room):
    settings = Settings(robot_radius=0.4, cost_travel_multiplier=0, smooth=False)
    expected = Planner(load_map(room), settings).plan((-2, -1), (2, -1, -1.5))
    options = "--robot-radius 0.4 --cost_travel_multiplier=0 --no-smooth --yaw -1.5 --json"
    result = json.loads(plan(f"{TRIP} {options}")[1])
    assert (result["status"], result["poses"]) == ("ok", expected.poses.tolist())
    for name in ("length", "cost", "expansions", "goal_offset", "partial", "way_out"):
        assert result[name] == getattr(expected, name)


def test_landmarks_cut_the_search_and_keep_the_cost(plan):
    plain, prepared = (json.loads(plan(f"{TRIP} --json {more}")[1]) for more in ("", "--prepare"))
    assert prepared["cost"] == pytest.approx(plain["cost"], rel=1e-4)
    assert prepared["expansions"] < plain["expansions"]


def test_negative_coordinates_may_be_written_any_way(plan):
    poses = json.loads(plan("--start -2. -1e-3 --goal -.5 -1.5E0 --json")[1])["poses"]
    assert (poses[0][:2], poses[-1][:2]) == ([-2, -0.001], [-0.5, -1.5])


def test_waypoints_are_passed_in_order_and_a_failure_names_its_leg(plan):
    points = [
        pose[:2] for pose in json.loads(plan(f"{TRIP} --via 2 1 --via -1 0 --json")[1])["poses"]
    ]
    assert 0 < points.index([2, 1]) < points.index([-1, 0])

    code, output, _ = plan(f"{TRIP} --via 2 1 --via 9 9 --json")
    result = json.loads(output)
    assert (code, result["status"], result["leg"]) == (1, "goal_outside_map", 1)


def test_no_plan_exits_with_1_and_says_why(plan):
    code, output, _ = plan(f"{TRIP} --robot-radius 0.6")
    assert code == 1
    assert output.startswith("No plan (no_path): ")

    blocker = json.loads(plan(f"{TRIP} --robot-radius 0.6 --json")[1])["blocker"]
    assert (blocker["name"], blocker["y"]) == ("map", 2)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (f"{TRIP} --robot-radius -1", "robot_radius"),
        (f"{TRIP} --heuristic manhattan", "manhattan"),
        (f"{TRIP} --connectivity 6", "connectivity"),
        ("--start nan 0 --goal 1 1", "start"),
        ("--start 0,5 0 --goal 1 1", "--start"),
        ("--start 1 1", "--goal"),
    ],
)
def test_bad_input_exits_with_2_and_is_named(plan, options, named):
    code, output, errors = plan(options)
    assert (code, output) == (2, "")
    assert named in errors.splitlines()[-1]


def test_a_bad_or_missing_map_gets_one_line(plan, room):
    room.write_text(room.read_text().replace("0.05", "0,05"))
    code, _, errors = plan(TRIP)
    assert (code, errors.count("\n")) == (2, 1)
    assert "room.yaml: resolution" in errors

    room.unlink()
    code, _, errors = plan(TRIP)
    assert (code, errors.count("\n")) == (2, 1)
    assert "room.yaml" in errors


def test_a_warning_is_one_line_beside_clean_json(plan, room):
    room.write_text(room.read_text() + "negate: 1\n")
    code, output, errors = plan(f"{TRIP} --json")
    assert (code, json.loads(output)["status"], errors.count("\n")) == (0, "ok", 1)
    assert errors.startswith("astar-planner: warning: ")


def test_help_lists_every_setting_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "astar_planner.cli.main", "plan", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    assert all(f"--{field.name.replace('_', '-')}" in done.stdout for field in fields(Settings))
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "scipy", "matplotlib", "rclpy", "PIL"}


def pixels_of(file, colour):
    return (np.asarray(Image.open(file).convert("RGB")) == ImageColor.getrgb(colour)).all(-1).sum()


def test_the_plot_shows_more_of_each_layer_than_its_legend_does(plan, drawing, tmp_path):
    file = tmp_path / "plan.png"
    assert plan(f"{TRIP} --plot", file)[0] == 0
    for layer in ("OBSTACLE", "TOO_NEAR", "EXPANDED", "PATH"):
        assert pixels_of(file, getattr(drawing, f"{layer}_COLOUR")) > 1000, layer


def test_a_failure_is_plotted_too_whatever_the_map_is_called(drawing, room):
    odd, file = room.rename(room.with_name(r"$\cost^$.yaml")), room.with_name("plan.png")
    assert (
        main(["plan", str(odd), "--start", "1", "1", "--goal", "9", "9", "--plot", str(file)]) == 1
    )
    assert pixels_of(file, drawing.GOAL_COLOUR) > 100


@pytest.mark.parametrize("name", ["plan.xyz", "missing/plan.png"])
def test_a_plot_that_cannot_be_saved_loses_no_result(plan, drawing, tmp_path, name):
    code, output, errors = plan(f"{TRIP} --plot", tmp_path / name)
    assert (code, errors.count("\n")) == (2, 1)
    assert output.startswith("Path of")


@pytest.mark.parametrize("yaw", [0, 2.5])
def test_a_cell_is_drawn_where_it_lies_in_metres(drawing, yaw):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    data = np.zeros((6, 10))
    data[1, 7] = 100
    canvas = FigureCanvasAgg(Figure())
    axes = canvas.figure.add_subplot()
    drawing.draw_map(axes, Grid(data, 0.5, (10, -4, yaw)))
    canvas.draw()
    centre = complex(10, -4) + complex(3.75, 0.75) * complex(math.cos(yaw), math.sin(yaw))
    x, y = axes.transData.transform((centre.real, centre.imag)).astype(int)
    pixel = np.asarray(canvas.buffer_rgba())[-y, x, :3]
    assert tuple(pixel) == ImageColor.getrgb(drawing.OBSTACLE_COLOUR)


def test_a_thin_wall_survives_shrinking_beside_unknown_cells(drawing):
    data = np.full((10, 11), -1)
    data[:, 10] = data[:, 5] = 100
    grid = Grid(data, 0.05)
    image = drawing.map_image(grid, Planner(grid).costmap, step=4)
    walls = (image == ImageColor.getrgb(drawing.OBSTACLE_COLOUR)).all(axis=-1)
    assert walls.tolist() == [[False, True, True]] * 3
