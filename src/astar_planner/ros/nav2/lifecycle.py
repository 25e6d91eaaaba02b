"""The lifecycle node `planner_server`. It hosts the planner node while it is configured."""

import signal
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from importlib.util import find_spec
from typing import Any

from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter

from astar_planner.navigation.server import load_kernels
from astar_planner.navigation.settings import Configuration
from astar_planner.ros.nav2 import speed_sections
from astar_planner.ros.nav2.hosted_planner import NAME, HostedPlanner
from astar_planner.ros.nav2.keys import PARTS
from astar_planner.ros.nav2.sections import COSTMAP, SERVER, Nav2Setup, read_sections
from astar_planner.ros.parameter_files import (
    check_names,
    one_participant,
    own_section,
    read_section,
    shared_section,
    values_of,
    whole_section,
)
from astar_planner.ros.planner_interface import NODE_GROUPS, checked_configuration
from astar_planner.ros.rclpy_workarounds import (
    destroy,
    refuse_invalid_transitions,
    resend_lost_responses,
)
from astar_planner.start_up import give_back_memory

MANAGER_CALLS = (ChangeState, GetState)
OWN_NAMES = [field.name for group in NODE_GROUPS for field in fields(group)]
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PlannerServer(LifecycleNode):
    """With it lives the node `global_costmap/global_costmap`, which holds that section's values."""

    def __init__(self) -> None:
        self._planner: HostedPlanner | None = None
        with one_participant():
            self._shared = shared_section()
            self._overrides, namespace = own_section(NAME, self._shared)
            inner = f"{namespace.rstrip('/')}/{COSTMAP}"
            sections = {SERVER: read_section(SERVER)[0], COSTMAP: read_section(COSTMAP, inner)[0]}
            self._others = {name: read_section(name)[0] for name in speed_sections.NODES}
        # Lyrical's manager gives a transition 5 s, but waits for ever for a node to appear.
        with suppress(ValueError):  # on_configure will say what is wrong
            _load_kernels_first(self._read(sections))

        super().__init__(SERVER, **whole_section({}))
        rules = {"__node": COSTMAP, "__ns": inner}
        costmap = Node(COSTMAP, enable_rosout=False, **whole_section(rules))
        self._holders = {SERVER: self, COSTMAP: costmap}
        for name, key in PARTS[SERVER].followed.items():
            if not self.has_parameter(name):
                self.declare_parameter(name, key.default)
        for name, holder in self._holders.items():
            holder.add_on_set_parameters_callback(partial(self._on_parameters, name))
            for clock in list(holder.subscriptions):  # only the planner node needs /clock
                holder.destroy_subscription(clock)
        refuse_invalid_transitions(self)
        resend_lost_responses(each for each in self.services if each.srv_type in MANAGER_CALLS)
        self._bond = self._make_bond()
        if self.get_parameter("autostart_node").value is True:
            self._starter = self.create_timer(
                0.0, self._start, clock=Clock(clock_type=ClockType.STEADY_TIME)
            )

    @property
    def companions(self) -> list[Node]:
        return [self._holders[COSTMAP]]

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        give_back_memory()  # a thread of the last planner may have outlasted its cleanup
        try:
            setup = self._read(self._sections())
            self._planner = HostedPlanner(setup)
            self.executor.add_node(self._planner)
            check_names(self._planner, ["ignored_layers"])
        except Exception as error:
            self.on_cleanup()
            why = str(error) if isinstance(error, ValueError) else traceback.format_exc()
            self.get_logger().error(f"cannot configure: {why}")
            return FAILURE
        self.get_logger().info(f"what became of Nav2's parameters:\n{setup.table}")
        for warning in setup.table.warnings:
            self.get_logger().warning(warning)
        return SUCCESS

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        assert self._planner
        self._planner.server.start()
        try:
            self._planner.server.wait_until_ready()
        except Exception:
            self.get_logger().error(f"cannot activate: {traceback.format_exc()}")
            self._planner.stop()
            return FAILURE
        if self._bond:
            self._bond.form()
        return SUCCESS

    def on_deactivate(self, _state: Any = None) -> TransitionCallbackReturn:
        if self._bond:
            self._bond.end()
        if self._planner:
            self._planner.stop()
        return SUCCESS

    def on_cleanup(self, _state: Any = None) -> TransitionCallbackReturn:
        if self._planner:
            self.executor.remove_node(self._planner)
            destroy(self._planner)
            self._planner = None
            self.executor.create_task(give_back_memory)  # once the executor has let go of it too
        return SUCCESS

    def on_shutdown(self, _state: Any = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        return self.on_cleanup()

    on_error = on_shutdown

    def destroy_node(self) -> None:
        if self._bond:
            self._bond.destroy()
        super().destroy_node()

    def _start(self) -> None:
        self._starter.cancel()
        if self.trigger_configure() == SUCCESS:
            self.trigger_activate()

    def _make_bond(self) -> Any:
        period = float(self.get_parameter("bond_heartbeat_period").value)
        if period <= 0:
            return None
        if not find_spec("bond"):
            self.get_logger().warning("bond is not installed: set the manager's bond_timeout to 0")
            return None
        from astar_planner.ros.nav2.bond import Bond

        return Bond(self, period)

    def _sections(self) -> dict[str, dict[str, Any]]:
        return {name: values_of(holder) for name, holder in self._holders.items()}

    def _read(self, sections: Mapping[str, Mapping[str, Any]]) -> Nav2Setup:
        """Raises ValueError for anything that the planner node would refuse."""
        setup = read_sections(
            sections[SERVER],
            sections[COSTMAP],
            self._overrides,
            OWN_NAMES,
            self._shared,
            self._others,
        )
        check = self._planner.read_parameters if self._planner else checked_configuration
        try:
            check(setup.parameters)
        except ValueError as error:
            raise setup.table.in_own_words(error) from None
        return setup

    def _on_parameters(self, holder: str, parameters: Sequence[Parameter]) -> SetParametersResult:
        """Until it is configured, any value may be set: several steps can lead to a good whole."""
        if self._planner is None:
            return SetParametersResult(successful=True)
        sections = self._sections()
        sections[holder] |= {parameter.name: parameter.value for parameter in parameters}
        try:
            setup = self._read(sections)
            for parameter in parameters:
                setup.table.require_effect(holder, parameter.name)
            self._planner.change(setup, [parameter.name for parameter in parameters])
        except ValueError as error:
            self.get_logger().warning(f"parameter refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _load_kernels_first(setup: Nav2Setup) -> None:
    """A compile cannot be interrupted, so meanwhile a signal ends the process at once."""
    handlers = {
        each: signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        load_kernels(Configuration.from_parameters(setup.parameters))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
