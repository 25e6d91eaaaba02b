"""What the parameter files and the command line give a node, and what is wrong with it."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml
from rclpy.node import Node

from astar_planner.ros.rclpy_workarounds import destroy, given_names
from astar_planner.settings import near_miss

LAUNCH_PLACEHOLDER = "unused"  # XML cannot leave out a parameter whose argument is empty
_NAMED_BY_NO_SECTION = "_astar_planner_wildcard"
# Another value of the same type, since ROS does not let a later file change that.
_ANOTHER: dict[type, Callable[[Any], Any]] = {
    bool: lambda value: not value,
    int: lambda value: value ^ 1,
    float: lambda value: float(not value),
    str: lambda value: f"not {value}",
}


def remap_arguments(rules: Mapping[str, str]) -> list[str]:
    """A node's own rules outrank the process's, such as launch's for its name."""
    return ["--ros-args", *(part for old, new in rules.items() for part in ("-r", f"{old}:={new}"))]


def whole_section(rules: Mapping[str, str], *arguments: str) -> dict[str, Any]:
    """The options of a Node that declares all that its section gives, and has these remappings.

    ROS applies sections in the order in which they first appear. A parameter for all nodes, put
    first as launch puts one, makes `/**` yield to the node's own section. `arguments` come last.
    """
    first = [*remap_arguments(rules), "-p", "use_sim_time:=false", "--"]
    return {
        "cli_args": [*first, *sys.argv[1:], "--ros-args", *arguments],
        "allow_undeclared_parameters": True,
        "automatically_declare_parameters_from_overrides": True,
    }


def values_of(node: Node) -> dict[str, Any]:
    return {name: each.value for name, each in node.get_parameters_by_prefix("").items()}


@contextmanager
def one_participant() -> Iterator[None]:
    """For reading several sections. A process leaves DDS whenever its last node goes."""
    node = _probe(f"{_NAMED_BY_NO_SECTION}_anchor")
    try:
        yield
    finally:
        destroy(node)


def _probe(name: str, namespace: str = "", *arguments: str) -> Node:
    rules = {"__node": name, "__ns": namespace} if namespace else {"__node": name}
    options = whole_section(rules, *arguments)
    return Node(name, enable_rosout=False, start_parameter_services=False, **options)


def read_section(name: str, namespace: str = "", *arguments: str) -> tuple[dict[str, Any], str]:
    """What a node of that name would be given, and its namespace: by default the process's."""
    node = _probe(name, namespace, *arguments)
    try:
        return values_of(node), node.get_namespace()
    finally:
        destroy(node)


def shared_section() -> dict[str, Any]:
    """What every node is given, as by `/**`."""
    return read_section(_NAMED_BY_NO_SECTION)[0]


def own_section(name: str, shared: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """As `read_section`, without what is only `shared`.

    A value that the section repeats stays the same when the shared one is altered.
    """
    values, namespace = read_section(name)
    altered = {
        key: _ANOTHER[type(value)](value)
        for key, value in shared.items()
        if type(value) in _ANOTHER
    }
    with NamedTemporaryFile("w") as file:
        yaml.safe_dump({"/**": {"ros__parameters": altered}}, file)
        then, shared_then = (
            read_section(each, "", "--params-file", file.name)[0]
            for each in (name, _NAMED_BY_NO_SECTION)
        )
    repeated = {key for key in altered if then[key] != shared_then[key]}
    own = {key for key, value in values.items() if value != shared.get(key)} | repeated
    return {key: values[key] for key in sorted(own)}, namespace


def check_names(node: Node, read_elsewhere: Collection[str] = ()) -> None:
    """Raise ValueError for a misspelt name in the node's own section, and warn of other strays.

    What all nodes share may be meant for another node.
    """
    declared = values_of(node)
    strays = given_names(node) - {*declared, *read_elsewhere, LAUNCH_PLACEHOLDER}
    shared = shared_section() if strays else {}
    for name in sorted(strays):
        meant = near_miss(name, declared)
        text = f"{name} is not a parameter of {node.get_name()}"
        text += f"; did you mean {meant}?" if meant else ", and is ignored"
        if meant and name not in shared:
            raise ValueError(text)
        if meant or name not in shared:
            node.get_logger().warning(text)


def why_unreadable(error: Exception) -> str:
    """For what `rclpy.init` raised. Its parser does not say that a tab is to blame."""
    for option, file in pairwise(sys.argv):
        if option == "--params-file" and Path(file).is_file():
            for number, line in enumerate(Path(file).read_bytes().splitlines(), 1):
                if line.lstrip(b" ").startswith(b"\t"):
                    return f"{file}, line {number}: YAML is indented with spaces, not with a tab"
    return str(error)
