"""nav2.launch.xml: which servers it starts, and what it makes of the parameter file."""

from pathlib import Path

import pytest
import yaml

from support import launch

HUMBLE = {
    "controller_server",
    "smoother_server",
    "planner_server",
    "behavior_server",
    "bt_navigator",
    "waypoint_follower",
    "velocity_smoother",
}
JAZZY = HUMBLE | {"collision_monitor", "docking_server", "route_server"}
PACKAGES = ["nav2_route", "opennav_docking", "opennav_following"]
PARAMETERS = """\
# $(find-pkg-share gone)
planner_server: &shared
  ros__parameters:
    use_sim_time: true
    enabled: KEEPOUT_ZONE_ENABLED
    topic: <robot_namespace>/scan
smoother_server: *shared
r1:
  bt_navigator: {ros__parameters: {tree: $(find-pkg-share mine)/tree.xml}}
/**: {ros__parameters: {a: 1}}
"""


def expand(folder, packages=PACKAGES, text=PARAMETERS, **arguments):
    index = folder / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True, exist_ok=True)
    for package in packages:
        (index / package).touch()
    file = folder / """Jo's "nav2".yaml"""
    file.write_text(text)
    env = {"AMENT_PREFIX_PATH": str(folder)}
    return launch.expand("nav2.launch.xml", env=env, params_file=file, **arguments)


def rewritten(folder, **arguments):
    (file,) = {file for node in expand(folder, **arguments) for file in node.param_files}
    return Path(file).read_text()


@pytest.mark.parametrize(
    ("distro", "packages", "expected"),
    [
        ("humble", PACKAGES, HUMBLE),
        ("jazzy", PACKAGES, JAZZY),
        ("jazzy", ["opennav_docking"], JAZZY - {"route_server"}),
        ("kilted", PACKAGES, JAZZY),
        ("lyrical", PACKAGES, JAZZY | {"following_server"}),
    ],
)
def test_the_manager_waits_for_exactly_the_servers_that_start(tmp_path, distro, packages, expected):
    *servers, manager = expand(tmp_path, packages, distro=distro)
    by_name = {server.name or server.executable: server for server in servers}
    assert sorted(by_name) == sorted(manager.parameters["node_names"]) == sorted(expected)
    assert by_name["planner_server"].package == "astar_planner"
    last_word = by_name["velocity_smoother"].remaps["cmd_vel_smoothed"] == "cmd_vel"
    assert last_word == ("collision_monitor" not in expected)


def test_respawning_and_the_log_level_reach_every_server(tmp_path):
    assert not any(node.respawn for node in expand(tmp_path))
    *servers, manager = expand(tmp_path, use_respawn="True", log_level="debug")
    assert all(server.respawn for server in servers)
    assert all(node.args == ["--log-level", "debug"] for node in (*servers, manager))


def test_the_file_loses_its_comments_and_aliases_and_moves_into_the_namespace(tmp_path):
    text = rewritten(tmp_path, namespace="r1", use_keepout_zones="False", distro="kilted")
    assert "gone" not in text and "&" not in text and "$(find-pkg-share mine)" in text
    sections = yaml.safe_load(text)
    assert set(sections) == {"/r1/planner_server", "/r1/smoother_server", "r1", "/**"}
    values = sections["/r1/planner_server"]["ros__parameters"]
    assert values == {"use_sim_time": False, "enabled": False, "topic": "/r1/scan"}


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_the_argument_decides_the_clock(tmp_path, distro):
    sections = yaml.safe_load(rewritten(tmp_path, distro=distro))
    values = sections["planner_server"]["ros__parameters"]
    assert values == {"use_sim_time": False, "enabled": True, "topic": "/scan"}


@pytest.mark.parametrize(("arguments", "optional"), [({}, True), ({"use_keepout_zones": 1}, None)])
def test_the_stock_keepout_filter_is_optional_unless_it_is_asked_for(tmp_path, arguments, optional):
    text = "zones: {enabled: KEEPOUT_ZONE_ENABLED, filter_info_topic: info}"
    zones = yaml.safe_load(rewritten(tmp_path, text=text, **arguments))["zones"]
    assert (zones["enabled"], zones.get("optional")) == (True, optional)


def test_the_graph_goes_to_the_route_server(tmp_path):
    sections = yaml.safe_load(rewritten(tmp_path, graph="depot.geojson"))
    assert sections["route_server"] == {"ros__parameters": {"graph_filepath": "depot.geojson"}}


def test_bad_input_is_named(tmp_path):
    with pytest.raises(ValueError, match="holds no sections"):
        expand(tmp_path, text="")
    with pytest.raises(ValueError, match="autostart must be true or false"):
        expand(tmp_path, autostart="perhaps")
