"""`--params`: the file that the node would read, with no ROS."""

from pathlib import Path

import pytest

from astar_planner.cli.main import main
from astar_planner.cli.parameters import read_parameters

NAV2 = """
/**: {ros__parameters: {robot_radius: 0.1}}
planner_server: {ros__parameters: {planner_plugins: [GridBased]}}
global_costmap:
  global_costmap:
    ros__parameters: {robot_radius: 0.6}
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "robot.yaml"


@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    robot_radius: 6e-1\n",
        "\ufeff/robot1:\r\n  astar_planner:\r\n    ros__parameters: {robot_radius: 0.6}\r\n",
        "astar_planner: {ros__parameters: {robot_radius: 0.6}}\n"
        "/**: {ros__parameters: {robot_radius: 1}}",
        "size: &r 0.6\n/robot1/**: {ros__parameters: {robot_radius: *r}}",
        NAV2,
    ],
)
def test_each_kind_of_file_gives_the_radius(file, text):
    file.write_bytes(text.encode())
    assert read_parameters(file)["robot_radius"] == 0.6


@pytest.mark.filterwarnings("error")
def test_the_shipped_file_is_read_in_silence():
    assert read_parameters(Path(__file__).parents[2] / "config/planner.yaml")["tolerance"] == 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**:\n\tros__parameters: {}", "line 2: a tab"),
        ("astar_planner: {ros__parameters: {robot_raduis: 1}}", "did you mean robot_radius"),
        ("astar_planner: {ros__parameters: {scan: {topci: a, data_typ: b}}}", "scan.data_type"),
        ("/a/**: {ros__parameters: {x: 1}}\n/b/**: {ros__parameters: {x: 2}}", "/a/** and /b/**"),
        ("robot_radius: 0.5", "no ros__parameters"),
        ("/**: {ros__parameters: {robot_radius: '0,5'}}", "robot_radius must be a number"),
        ("a: &a {b: *a}", "alias"),
        ("[" * 5000, "not YAML"),
        (
            "/a/astar_planner: {ros__parameters: {x: 1}}\n"
            "/b/astar_planner: {ros__parameters: {x: 1}}",
            "/a/",
        ),
    ],
)
def test_what_is_wrong_with_one_is_named(room, file, text, cause, capsys):
    file.write_text(text)
    assert (
        main(["plan", str(room), "--start", "1", "1", "--goal", "2", "1", "--params", str(file)])
        == 2
    )
    assert cause in capsys.readouterr().err
