"""Slips in a parameter file are named."""

from dataclasses import fields

import pytest

from astar_planner.settings import near_miss
from tools.parameter_pages import SECTIONS


def started_with(domain, text, executable="planner_node"):
    file = domain.folder / "robot.yaml"
    file.write_text(text)
    return domain.start(executable, args=["--params-file", file])


@pytest.mark.parametrize(
    ("executable", "text", "words"),
    [
        (
            "planner_node",
            "astar_planner: {ros__parameters: {robot_raduis: 0.5}}",
            "robot_raduis is not a parameter of astar_planner; did you mean robot_radius?",
        ),
        ("planner_node", "astar_planner:\n\tros__parameters:\n", "line 2: YAML is indented with"),
        ("follower_node", "/**:\n  ros__parameters:\n  \tmax_speed: 1", "not with a tab"),
        ("follower_node", "/**:\n  max_speed: 1", "ros__parameters"),
    ],
)
def test_a_slip_stops_the_node_with_one_line(domain, executable, text, words):
    node = started_with(domain, text, executable)
    assert node.wait() == 2 and words in node.log and "Traceback" not in node.log


def test_what_may_be_meant_for_another_node_only_warns(domain, probe):
    text = (
        "/**: {ros__parameters: {robot_raduis: 0.5, lookahead: 1.0}}\n"
        "astar_planner: {ros__parameters: {colour: red}}"
    )
    node = started_with(domain, text)
    assert probe.get_parameter("astar_planner", "robot_radius") == 0.22
    assert "did you mean robot_radius?" in node.log and "colour is not a" in node.log
    assert "lookahead" not in node.log


@pytest.mark.parametrize(
    ("name", "meant"),
    [("scan.topc", "scan.topic"), ("Robot-Radius", "robot_radius"), ("scan2.topic", "")],
)
def test_a_near_miss_keeps_its_prefix(name, meant):
    assert near_miss(name, ["scan.topic", "robot_radius"]) == meant


def test_the_followers_parameters_are_no_slips_for_the_planners():
    names = {
        section: {each.name for group in groups for each in fields(group)}
        for section, groups in SECTIONS.items()
    }
    follower = names.pop("Follower")
    planner = set().union(*names.values())
    assert not [name for name in follower - planner if near_miss(name, planner)]
