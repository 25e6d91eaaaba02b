"""Reads the robot's limits from the sections of the controller and the velocity smoother."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from astar_planner.ros.nav2.table import Table
from astar_planner.settings import Settings

CONTROLLER, SMOOTHER = NODES = "controller_server", "velocity_smoother"
# As DWB, MPPI, Regulated Pure Pursuit and the graceful controller call them.
CONTROLLER_KEYS = {
    "max_speed": "max_vel_x vx_max desired_linear_vel max_linear_vel v_linear_max",
    "max_acceleration": "acc_lim_x decel_lim_x ax_max ax_min max_linear_accel max_linear_decel",
    "max_turn_rate": "max_vel_theta wz_max max_angular_vel v_angular_max",
}
# Each is a list that begins with x and ends with yaw.
SMOOTHER_KEYS = {
    "max_speed": [("max_velocity", 0)],
    "max_acceleration": [("max_accel", 0), ("max_decel", 0)],
    "max_turn_rate": [("max_velocity", -1)],
}


def read_limits(sections: Mapping[str, Mapping[str, Any]], table: Table) -> None:
    """The smoother caps whichever controller is in use.

    Of several controllers the quickest counts, but the one that brakes worst.
    """
    smoother = sections.get(SMOOTHER, {})
    for setting in (each for each in fields(Settings) if each.name in CONTROLLER_KEYS):
        limits = controllers_limits(sections, setting.name)
        if limits and setting.name != "max_acceleration":
            limits = [max(limits)]
        limits += _sizes(
            smoother[key][axis]
            for key, axis in SMOOTHER_KEYS[setting.name]
            if isinstance(smoother.get(key), Iterable) and len(smoother[key])
        )
        if limits:
            spec = setting.metadata["spec"]
            table.taken[setting.name] = min(max(min(limits), spec.low), spec.high)


def controllers_limits(sections: Mapping[str, Mapping[str, Any]], setting: str) -> list[float]:
    controller, keys = sections.get(CONTROLLER, {}), CONTROLLER_KEYS[setting].split()
    ids = controller.get("controller_plugins") or ["FollowPath"]
    return _sizes(
        value
        for name, value in controller.items()
        if name.partition(".")[0] in ids and name.rpartition(".")[2] in keys
    )


def _sizes(values: Iterable[Any]) -> list[float]:
    """Decelerations are negative. What else is wrong with a value, its own server says."""
    return [
        abs(each) for each in values if isinstance(each, int | float) and 0 < abs(each) < math.inf
    ]
