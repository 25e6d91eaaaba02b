"""Keeps account of what became of each value in a user's Nav2 sections."""

import textwrap
from collections.abc import Mapping
from numbers import Real
from typing import Any

_ROS_OWN = ("use_sim_time", "start_type_description_service")


class Table:
    """`parameters` gathers the planner's own values. As text, it is the table for the log."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.overrides = overrides
        self.parameters: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.given: dict[str, Mapping[str, Any]] = {}  # by node
        self.uses: dict[tuple[str, str], str] = {}  # by node and name

    def section(self, node: str, values: Mapping[str, Any]) -> "Section":
        self.given[node] = values
        return Section(self, node, "")

    def ignores(self, layer: str) -> bool:
        ignored = self.overrides.get("ignored_layers") or []
        if not isinstance(ignored, list):
            raise ValueError(f"ignored_layers must be a list, such as [{ignored}]")
        return layer in ignored

    def require_effect(self, node: str, name: str) -> None:
        """Raise ValueError if this parameter changes nothing."""
        use = self.uses.get((node, name))
        if use is None or use in self.overrides:
            raise ValueError(f"{name} is {'overridden by astar_planner' if use else 'not taken'}")

    def __str__(self) -> str:
        lines = []
        for node, values in self.given.items():
            names = sorted(name for name in values if name not in _ROS_OWN)
            lines.append(f"{node}:" if names else f"{node}: nothing given")
            for name in names:
                if use := self.uses.get((node, name)):
                    use = f"overridden by astar_planner's {use}" if use in self.overrides else use
                    lines.append(f"  {f'{name} = {values[name]}':<70} -> {use}")
            if unused := [name for name in names if (node, name) not in self.uses]:
                text = f"not taken: {', '.join(unused)}"
                lines += textwrap.wrap(text, 110, initial_indent="  ", subsequent_indent="    ")
        own = [
            f"{name} = {value}" for name, value in self.overrides.items() if name not in _ROS_OWN
        ]
        return "\n".join([*lines, f"astar_planner: {', '.join(own) or 'nothing given'}"])


class Section:
    """The parameters of one node that share a prefix."""

    def __init__(self, table: Table, node: str, prefix: str) -> None:
        self.table, self._node, self._prefix = table, node, prefix

    def within(self, name: str) -> "Section":
        return Section(self.table, self._node, f"{self._prefix}{name}.")

    def path(self, name: str) -> str:
        return f"{self._node}'s {self._prefix}{name}"

    def get(self, name: str, default: Any = None) -> Any:
        value = self.table.given[self._node].get(self._prefix + name)
        return default if value is None else value

    def use(self, name: str, how: str, default: Any = None) -> Any:
        """As `get`, and the table says `how` the value is used."""
        self.table.uses[self._node, self._prefix + name] = how
        return self.get(name, default)

    def take(self, name: str, setting: str = "") -> Any:
        """Make the value, if there is one, the planner's `setting`, or the one of the same name."""
        value = self.get(name)
        if value is not None:
            self.table.parameters[setting or name] = self.use(name, setting or name)
        return value

    def number(self, name: str, how: str) -> float | None:
        value = self.use(name, how)
        if value is not None and (not isinstance(value, Real) or isinstance(value, bool)):
            raise ValueError(f"{self.path(name)} must be a number, not {value!r}")
        return None if value is None else float(value)

    def names(self, name: str, default: list[str], how: str) -> list[str]:
        value = self.use(name, how, default)
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise ValueError(f"{self.path(name)} must be a list of names, not {value!r}")
        return [each for each in value if each]
