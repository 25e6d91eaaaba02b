"""Keeps account of what became of each value in a user's Nav2 sections."""

import math
import re
import textwrap
from collections.abc import Mapping
from numbers import Real
from typing import Any

from astar_planner.ros.nav2.keys import Key, keys_of
from astar_planner.settings import near_miss

_ROS_OWN = ("use_sim_time", "start_type_description_service")
_TYPES = {bool: "true or false", str: "text", list: "a list of names"}


class Table:
    """Gathers the planner's own parameters. As text, it is the table for the log.

    `overrides` are astar_planner's own section, and `shared` is what `/**` gives every node.
    """

    def __init__(self, overrides: Mapping[str, Any], shared: Mapping[str, Any]) -> None:
        self.overrides, self.shared = overrides, shared
        self.taken: dict[str, Any] = {}  # what the file gives, by this planner's names
        self.defaults: dict[str, Any] = {}  # and Nav2's values for what it leaves out
        self.origins: dict[str, str] = {}  # where the file gives each of those taken
        self.warnings: list[str] = []
        self.given: dict[str, Mapping[str, Any]] = {}  # by node
        self.known: dict[str, set[str]] = {}  # by node: the names that Nav2 declares
        self.uses: dict[tuple[str, str], str] = {}  # by node and name

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self.defaults, **self.shared, **self.taken, **self.overrides}

    def section(self, node: str, values: Mapping[str, Any]) -> "Section":
        self.given[node], self.known[node] = values, set()
        return Section(self, node, "", node)

    def ignores(self, layer: str) -> bool:
        ignored = self.overrides.get("ignored_layers") or self.shared.get("ignored_layers") or []
        if not isinstance(ignored, list):
            raise ValueError(f"ignored_layers must be a list, such as [{ignored}]")
        return layer in ignored

    def require_effect(self, node: str, name: str) -> None:
        """Raise ValueError if this parameter changes nothing."""
        use = self.uses.get((node, name))
        if use is None or use in self.overrides:
            raise ValueError(f"{name} is {'overridden by astar_planner' if use else 'not taken'}")

    def in_own_words(self, error: Exception) -> ValueError:
        """An error that begins with one of this planner's settings, with the file's key for it."""
        origins = {name: self.origins[name] for name in self.origins.keys() - self.overrides.keys()}
        return ValueError(
            re.sub(r"^[\w.-]+", lambda name: origins.get(name[0], name[0]), str(error))
        )

    def unknown(self, node: str) -> list[str]:
        """The names that Nav2 ignores too: slips, old keys, and those of plugins not in use."""
        names = self.given[node].keys() - self.known[node] - self.shared.keys()
        return sorted(name for name in names if (node, name) not in self.uses)

    def warn_of_slips(self) -> None:
        for node, known in self.known.items():
            for name in self.unknown(node):
                if meant := near_miss(name, known - self.given[node].keys()):
                    self.warnings.append(f"{node}'s {name} is ignored; did you mean {meant}?")

    def __str__(self) -> str:
        lines = []
        for node, values in self.given.items():
            names, unknown = sorted(values.keys() - _ROS_OWN), self.unknown(node)
            lines.append(f"{node}:" if names else f"{node}: nothing given")
            for name in names:
                if use := self.uses.get((node, name)):
                    use = f"overridden by astar_planner's {use}" if use in self.overrides else use
                    lines.append(f"  {f'{name} = {values[name]}':<70} -> {use}")
            left = [name for name in names if (node, name) not in self.uses and name not in unknown]
            for label, listed in (("not taken", left), ("not read by Nav2 either", unknown)):
                text = f"{label}: {', '.join(listed)}" if listed else ""
                lines += textwrap.wrap(text, 110, initial_indent="  ", subsequent_indent="    ")
        own = [f"{name} = {value}" for name, value in self.overrides.items()]
        return "\n".join([*lines, f"astar_planner: {', '.join(own) or 'nothing given'}"])


class Section:
    """The parameters of one node that share a prefix, and are the keys of a `part` of Nav2."""

    def __init__(self, table: Table, node: str, prefix: str, part: str) -> None:
        self.table, self._node, self._prefix, self._keys = table, node, prefix, keys_of(part)
        table.known[node].update(prefix + name for name in self._keys)

    @property
    def root(self) -> "Section":
        return Section(self.table, self._node, "", self._node)

    def within(self, name: str, part: str) -> "Section":
        return Section(self.table, self._node, f"{self._prefix}{name}.", part)

    def path(self, name: str) -> str:
        return f"{self._node}'s {self._prefix}{name}"

    def follows(self, name: str) -> bool:
        return isinstance(self._keys.get(name), Key)

    def raw(self, name: str) -> Any:
        """Unchecked, and None if the file leaves it out."""
        return self.table.given[self._node].get(self._prefix + name)

    def gives(self, name: str) -> bool:
        return self.follows(name) and self.raw(name) is not None

    def __getitem__(self, name: str) -> Any:
        """The file's value, or else the default. Raises ValueError if it has the wrong type."""
        key, value = self._keys[name], self.raw(name)
        assert isinstance(key, Key)
        self.note(name, key.meaning)
        if value is None:
            return key.default
        kind = type(key.default)
        if kind not in _TYPES:
            fits = isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
        elif kind is list:
            fits = isinstance(value, list) and all(isinstance(each, str) for each in value)
        else:
            fits = isinstance(value, kind)
        if not fits:
            raise ValueError(
                f"{self.path(name)} must be {_TYPES.get(kind, 'a number')}, not {value!r}"
            )
        return [each for each in value if each] if kind is list else value

    def note(self, name: str, use: str) -> None:
        self.table.uses[self._node, self._prefix + name] = use

    def take(self, name: str, setting: str = "", value: Any = None) -> None:
        """Make the key the planner's `setting`, or the one of the same name, with its own value
        unless another is given.
        """
        setting, value = setting or name, self[name] if value is None else value
        self.note(name, setting)
        if self.raw(name) is not None:
            self.table.taken[setting], self.table.origins[setting] = value, self.path(name)
        elif value is not None:
            self.table.defaults[setting] = value


def plugin_class(plugin: object) -> str:
    """Humble writes `package/Class`, and later releases `package::Class`."""
    return re.split("::|/", str(plugin or ""))[-1]
