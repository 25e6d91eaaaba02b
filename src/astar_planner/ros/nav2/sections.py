"""Reads a Nav2 parameter file's sections into this planner's parameters. It needs no ROS."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from astar_planner.ros.nav2.costmap_section import CostmapSetup, read_costmap
from astar_planner.ros.nav2.planner_section import PlannerId, read_planners
from astar_planner.ros.nav2.speed_sections import controllers_limits, read_limits
from astar_planner.ros.nav2.table import Table

SERVER, COSTMAP = "planner_server", "global_costmap"

Values = Mapping[str, Any]  # a node's parameters, by dotted name


@dataclass(frozen=True)
class Nav2Setup:
    """The planner's `parameters`, and what else the sections ask of it."""

    table: Table
    parameters: dict[str, Any]
    ids: dict[str, PlannerId]
    allow_partial_planning: bool
    costmap: CostmapSetup
    slowest_controller: float | None  # m/s


def read_sections(
    server: Values,
    costmap: Values,
    overrides: Values,
    own_names: Collection[str] = (),
    shared: Mapping[str, Any] = {},
    others: Mapping[str, Values] = {},
) -> Nav2Setup:
    """`overrides` are astar_planner's section alone, and `others` those of `speed_sections.NODES`.

    Any of this planner's `own_names` may also stand in the `planner_server` section. What is
    `shared` by all nodes, under `/**`, yields to each section's own. Raises a ValueError, which
    says how to go on, where leaving something out would be unsafe.
    """
    table = Table(overrides, shared)
    planners = table.section(SERVER, server)
    ids = read_planners(planners)
    costmap_setup = read_costmap(table.section(COSTMAP, costmap))
    read_limits(others, table)
    slowest = min(controllers_limits(others, "max_speed"), default=None)
    planners.take("use_sim_time")
    for name in ("bond_heartbeat_period", "autostart_node"):
        _ = planners[name]  # checked and noted here, and followed by the lifecycle node
    own = {name for name in own_names if server.get(name) not in (None, shared.get(name))}
    for name in own:
        planners.take(name, value=server[name])
    if "tolerance" in own or "tolerance" in table.overrides:
        ids = {name: each._replace(tolerance=None) for name, each in ids.items()}
    partial = planners["allow_partial_planning"]
    table.warn_of_slips()
    return Nav2Setup(table, table.parameters, ids, partial, costmap_setup, slowest)
