"""Settings as live ROS parameters."""

from collections.abc import Callable, Sequence
from dataclasses import Field, fields, replace
from typing import Any, TypeVar, cast

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from astar_planner.settings import Checked

Group = TypeVar("Group", bound=Checked)


class Parameters:
    """Declares each field of some `Checked` classes. `parameters[Class]` is its current value.

    A bad value at start-up raises ValueError. A bad change is refused whole, by name; after a good
    one, `on_change` is called.
    """

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Checked]],
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._logger = node.get_logger()
        self._on_change = on_change
        self._values = {group: group() for group in groups}
        declared = [
            node.declare_parameter(field.name, field.default, _descriptor(field))
            for group in groups
            for field in fields(group)
        ]
        self._values = self._with(declared)
        node.add_on_set_parameters_callback(self._set)

    def __getitem__(self, group: type[Group]) -> Group:
        return cast(Group, self._values[group])

    def _with(self, parameters: Sequence[Parameter]) -> dict[type[Checked], Checked]:
        given = {parameter.name: parameter.value for parameter in parameters}
        return {
            group: replace(old, **{f.name: given[f.name] for f in fields(group) if f.name in given})
            for group, old in self._values.items()
        }

    def _set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            values = self._with(parameters)
        except ValueError as error:
            self._logger.warning(f"parameter refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        if values != self._values:
            self._values = values
            self._on_change()
        return SetParametersResult(successful=True)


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
