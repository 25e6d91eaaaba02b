"""Settings from options and from a ROS parameter file, for commands that run with no ROS."""

import argparse
import re
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

from astar_planner.settings import Checked, near_miss

NODE, SERVER, COSTMAP = "astar_planner", "planner_server", "global_costmap"
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 100_000, 30


def add_parameter_file(parser: Any) -> None:
    parser.add_argument(
        "--params",
        "--params-file",
        type=Path,
        metavar="FILE",
        help="a ROS parameter file, the planner's or Nav2's; options override it",
    )


def add_settings(options: Any, group: type[Checked], names: Any = None) -> None:
    """An option for each setting of the group, or for those with these names."""
    for field in (each for each in fields(group) if names is None or each.name in names):
        spec, default = field.metadata["spec"], cast(Any, field.default)
        kind = type(default)
        how: dict[str, Any] = {"type": kind, "choices": spec.choices or None}
        if kind is bool:
            how = {"action": argparse.BooleanOptionalAction}
        elif spec.item:
            how = {"type": spec.item, "nargs": "*", "metavar": "ITEM"}
        elif not spec.choices:
            how["metavar"] = "TEXT" if kind is str else spec.unit.upper() or "N"
        shown = "none" if default in ("", ()) else f"{default} {spec.unit}".strip().lower()
        description = f"{spec.description} Default: {shown}.".replace("%", "%%")
        options.add_argument(f"--{field.name.replace('_', '-')}", help=description, **how)


def parameters_of(args: argparse.Namespace, *groups: type[Checked]) -> dict[str, Any]:
    """The file's parameters by their ROS names, and over them the options of these groups."""
    names = [field.name for group in groups for field in fields(group)]
    chosen = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    if not args.params:
        return chosen
    given = read_parameters(args.params, getattr(args, "namespace", ""))
    if "robot_radius" in chosen:  # which the file's footprint would replace
        given.pop("footprint", None)
    return given | chosen


def read_parameters(file: Path, namespace: str = "") -> dict[str, Any]:
    """What the node would take from this file. Raises ValueError, naming the file."""
    from astar_planner.navigation.settings import GROUPS
    from astar_planner.ros.nav2.sections import read_sections
    from astar_planner.ros.nav2.speed_sections import NODES
    from astar_planner.sensing.settings import SourceSettings

    known = [field.name for group in GROUPS for field in fields(group)]
    try:
        sections = _sections(_document(file.expanduser()))
        shared = sections.pop("/**", {}) | sections.pop("/*", {})
        shared |= _section(sections, "**", namespace) | _section(sections, "*", namespace)
        own, server, costmap = (
            _section(sections, node, namespace) for node in (NODE, SERVER, COSTMAP)
        )
        if not (shared or own or server or costmap):
            raise ValueError(f"it has no ros__parameters for /**, {NODE} or {COSTMAP}")
        for name in sorted((shared | own).keys() - known):
            prefix = name[: name.rfind(".") + 1]
            right = [prefix + each.name for each in fields(SourceSettings)] if prefix else known
            if name not in right and (meant := near_miss(name, right)):
                slip = f"{name} is not a parameter of {NODE}; did you mean {meant}?"
                if name in own:
                    raise ValueError(slip)
                warnings.warn(f"{file}: {slip}", stacklevel=1)  # it may be another node's
        if not (server or costmap):
            return shared | own
        others = {node: _section(sections, node, namespace) for node in NODES}
        return read_sections(
            shared | server, shared | costmap, own, known, shared, others
        ).parameters
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _document(file: Path) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """ROS reads 5e-2 as a number, and PyYAML as text."""

    number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", number, list("-+.0123456789"))
    with file.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        return yaml.load(content.replace(b"<robot_namespace>/", b""), Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = "a tab; indent with spaces" if r"'\t'" in str(error.problem) else error.problem
        raise ValueError(f"not valid YAML at line {line}: {cause}") from None
    except (yaml.YAMLError, RecursionError):
        raise ValueError("it is not YAML text in UTF-8") from None


def _sections(document: Any) -> dict[str, dict[str, Any]]:
    """Each node's parameters by dotted name, under the node's full name."""
    sections: dict[str, dict[str, Any]] = {}
    waiting: list[tuple[tuple[str, ...], Any]] = [((), document)]
    for keys, value in waiting:
        if len(waiting) > MAX_VALUES or len(keys) > MAX_DEPTH:
            raise ValueError("its aliases unfold without end")
        if isinstance(value, dict):
            waiting += [((*keys, str(key).strip("/")), each) for key, each in value.items()]
        elif "ros__parameters" in keys[:-1]:
            split = keys.index("ros__parameters")
            node, name = "/".join(("", *keys[:split])), ".".join(keys[split + 1 :])
            sections.setdefault(node, {})[name] = value
    return sections


def _section(sections: dict[str, dict[str, Any]], node: str, namespace: str) -> dict[str, Any]:
    found = [name for name in sections if name.endswith(f"/{node}")]
    if len(found) > 1 and namespace:
        found = [name for name in found if name.startswith(f"/{namespace.strip('/')}/")]
    if len(found) > 1:
        raise ValueError(f"it has sections for {' and '.join(found)}; keep one of them")
    return sections[found[0]] if found else {}
