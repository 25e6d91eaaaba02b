"""The `launch_tool` executable: works out what XML launch files cannot, and prints it.

Its inputs come in environment variables, where a user's text needs no quoting.
"""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

# In the order in which Nav2's own launch file has them activated. `planner_server` is ours.
SERVER_PACKAGES = {
    "controller_server": "nav2_controller",
    "smoother_server": "nav2_smoother",
    "planner_server": "",
    "route_server": "nav2_route",
    "behavior_server": "nav2_behaviors",
    "velocity_smoother": "nav2_velocity_smoother",
    "collision_monitor": "nav2_collision_monitor",
    "bt_navigator": "nav2_bt_navigator",
    "waypoint_follower": "nav2_waypoint_follower",
    "docking_server": "opennav_docking",
    "following_server": "opennav_following",
}
# Releases ship some packages that their own launch file does not start yet.
NOT_STARTED = {
    "humble": {"route_server", "collision_monitor", "docking_server", "following_server"},
    "jazzy": {"following_server"},
    "kilted": {"following_server"},
}
# The launch fails without any other server, and names its package.
OPTIONAL = NOT_STARTED["humble"] - {"collision_monitor"}

KEEPOUT_ZONE_ENABLED = "KEEPOUT_ZONE_ENABLED"
PATH_WIDTH = 3  # pixels

NAMESPACE = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
ROBOT = """
  <group>
    <include file="$(find-pkg-share astar_planner)/launch/planner.launch.xml">
      <arg name="namespace" value="{namespace}"/>
      <arg name="use_traffic" value="true"/>{shared}
    </include>
  </group>
"""
SECOND_ROBOT = '<arg name="map" value=""/><arg name="rviz" value="false"/>'


def nav2_servers(env: Mapping[str, str]) -> str:
    """The servers to start, as a YAML list."""
    prefixes = env.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    indices = [Path(prefix, "share/ament_index/resource_index/packages") for prefix in prefixes]
    names = [
        name
        for name, package in SERVER_PACKAGES.items()
        if name not in NOT_STARTED.get(env["ASTAR_DISTRO"], ())
        and (name not in OPTIONAL or any((index / package).exists() for index in indices))
    ]
    return f"[{', '.join(names)}]"


def nav2_parameters(env: Mapping[str, str]) -> str:
    """The path of a copy of the parameter file, rewritten as Nav2's own launch files do it."""
    namespace = env["ASTAR_NAMESPACE"].strip("/")
    by_key = {"autostart": _truth(env, "AUTOSTART"), "use_sim_time": _truth(env, "USE_SIM_TIME")}
    if env["ASTAR_GRAPH"]:
        by_key["graph_filepath"] = env["ASTAR_GRAPH"]
    keepout_if_served = not env["ASTAR_USE_KEEPOUT_ZONES"]
    by_value = {
        KEEPOUT_ZONE_ENABLED: keepout_if_served or _truth(env, "USE_KEEPOUT_ZONES"),
        "SPEED_ZONE_ENABLED": _truth(env, "USE_SPEED_ZONES"),
    }

    def rewritten(value: Any) -> Any:
        if isinstance(value, dict):
            is_stock = value.get("enabled") == KEEPOUT_ZONE_ENABLED and "filter_info_topic" in value
            if is_stock and keepout_if_served:
                value = {"optional": True, **value}
            return {key: by_key.get(key, rewritten(each)) for key, each in value.items()}
        if isinstance(value, str):
            text = value.replace("<robot_namespace>", f"/{namespace}".rstrip("/"))
            return by_value.get(text, text)
        return value

    sections = _read_yaml(env["ASTAR_PARAMS_FILE"])
    if env["ASTAR_GRAPH"]:
        route_server = sections.setdefault("route_server", {}).setdefault("ros__parameters", {})
        route_server["graph_filepath"] = None
    return _write_yaml(_under(namespace, rewritten(sections)), ".yaml")


def rviz_view(env: Mapping[str, str]) -> str:
    """The path of a copy of the RViz file, whose first view holds the whole map."""
    from astar_planner.maps.map_files import load_map
    from astar_planner.ros.first_view import FirstView

    config = _read_yaml(env["ASTAR_RVIZ_CONFIG"])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            grid = load_map(env["ASTAR_MAP"])
    except (OSError, ValueError):  # there is no file, or map_node will say what is wrong with it
        return _write_yaml(config, ".rviz")
    view, manager = FirstView.of(grid), config["Visualization Manager"]
    manager["Views"]["Current"].update(Scale=1 / view.pixel, X=view.x, Y=view.y)
    for display in manager["Displays"]:
        if "Line Width" in display:
            display["Line Width"] = PATH_WIDTH * view.pixel
    return _write_yaml(config, ".rviz")


def fleet(env: Mapping[str, str]) -> str:
    """The path of a file that launches each robot. The first brings the map and RViz."""
    robots = yaml.safe_load(text := env["ASTAR_ROBOTS"])
    names = robots if isinstance(robots, list) else []
    if not names or not all(isinstance(each, str) and NAMESPACE.fullmatch(each) for each in names):
        raise ValueError(f"robots must be a list of namespaces, such as [a, b], not {text!r}")
    groups = [
        ROBOT.format(namespace=name, shared=SECOND_ROBOT if number else "")
        for number, name in enumerate(dict.fromkeys(names))
    ]
    return _write(f"<launch>{''.join(groups)}</launch>", ".launch.xml")


def _under(namespace: str, sections: dict[str, Any]) -> dict[str, Any]:
    """Move each section into the namespace, unless it already says where it belongs."""

    def is_placed(name: str) -> bool:
        return (
            not namespace or name.startswith("/") or name.split("/")[0] == namespace.split("/")[0]
        )

    return {
        name if is_placed(str(name)) else f"/{namespace}/{name}": section
        for name, section in sections.items()
    }


def _truth(env: Mapping[str, str], name: str) -> Any:
    text = env[f"ASTAR_{name}"]
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name.lower()} must be true or false, not {text!r}")
    return text.lower() in ("true", "1")


def _read_yaml(file: str) -> dict[str, Any]:
    with Path(file).expanduser().open("rb") as stream:
        content = yaml.safe_load(stream)
    if not isinstance(content, dict):
        raise ValueError(f"{file} holds no sections")
    return content


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        """ROS cannot read YAML's aliases."""
        return True


def _write_yaml(content: dict[str, Any], suffix: str) -> str:
    return _write(yaml.dump(content, None, _Dumper, sort_keys=False), suffix)


def _write(text: str, suffix: str) -> str:
    with tempfile.NamedTemporaryFile("w", prefix="astar_", suffix=suffix, delete=False) as file:
        file.write(text)
    return file.name


def main() -> int:
    tools = {tool.__name__: tool for tool in (nav2_servers, nav2_parameters, rviz_view, fleet)}
    if len(sys.argv) != 2 or sys.argv[1] not in tools:
        print(
            f"This is for the launch files, which run one of {', '.join(tools)}.", file=sys.stderr
        )
        return 2
    try:
        print(tools[sys.argv[1]](os.environ), end="")
    except (OSError, ValueError, yaml.YAMLError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
