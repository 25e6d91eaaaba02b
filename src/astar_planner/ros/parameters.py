"""Settings as live ROS parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from astar_planner.settings import Checked

Value = TypeVar("Value")


class Parameters(Generic[Value]):
    """Declares each field of some `Checked` classes. `value` is what `read` makes of those set.

    A bad value at start-up raises ValueError. A bad change is refused whole, by name; after a good
    one, `on_change` is called. That too may refuse it, with a ValueError.
    """

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Checked]],
        read: Callable[[Mapping[str, Any]], Value],
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._read, self._on_change = node, read, on_change
        self.given: dict[str, Any] = {}
        self._declaring = False
        self.declare({"": groups})
        node.add_on_set_parameters_callback(self._set)

    def declare(self, groups_by_prefix: Mapping[str, Sequence[type[Checked]]]) -> None:
        """Add groups whose names begin with a prefix, such as a sensor's."""
        self._declaring = True
        try:
            for prefix, groups in groups_by_prefix.items():
                for field in (field for group in groups for field in fields(group)):
                    self._declare(prefix + field.name, field)
        finally:
            self._declaring = False
        self.value = self._read(self.given)

    def _declare(self, name: str, field: "Field[Any]") -> None:
        if self._node.has_parameter(name):
            return
        # With no default, a value can only be the user's.
        given = self._node.declare_parameter(name, None, _descriptor(field)).value
        if given is None:
            self._node.undeclare_parameter(name)
            self._node.declare_parameter(name, field.default, _descriptor(field))
        else:
            self.given[name] = given

    def _set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        if self._declaring:
            return SetParametersResult(successful=True)
        before = self.given
        try:
            self._apply(before | {parameter.name: parameter.value for parameter in parameters})
        except ValueError as error:
            if self.given is not before:
                self._apply(before)
            self._node.get_logger().warning(f"parameter refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, given: dict[str, Any]) -> None:
        value = self._read(given)
        changed, self.given, self.value = value != self.value, given, value
        if changed:
            self._on_change()


def _descriptor(field: "Field[Any]") -> ParameterDescriptor:
    spec = field.metadata["spec"]
    limits = []
    if spec.low is not None:
        limits.append(f"at least {spec.low:g}")
    if spec.high is not None:
        limits.append(f"at most {spec.high:g}")
    if spec.choices:
        limits.append(f"one of {', '.join(map(str, spec.choices))}")
    return ParameterDescriptor(
        description=f"{spec.description} ({spec.unit})" if spec.unit else spec.description,
        additional_constraints=", ".join(limits),
        dynamic_typing=True,  # so that a float takes an integer; `Checked` checks the type
    )
