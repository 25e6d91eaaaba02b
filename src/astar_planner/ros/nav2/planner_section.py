"""Reads the planners of the section `planner_server`."""

import json
from pathlib import Path
from typing import NamedTuple

from astar_planner.ros.nav2.table import Section, plugin_class
from astar_planner.settings import MAX_RADIUS

PLANNERS = (
    "NavfnPlanner",
    "ThetaStarPlanner",
    "SmacPlanner2D",
    "SmacPlannerHybrid",
    "SmacPlannerLattice",
)
SAMPLE_LATTICE_RADIUS = 0.5  # m; Nav2 falls back on a car's lattice
SHARED_BY_ALL_IDS = {
    "cost_travel_multiplier": "cost_travel_multiplier",
    "cost_penalty": "cost_travel_multiplier",
    "max_planning_time": "max_planning_time",
}


class PlannerId(NamedTuple):
    """What each id has to itself. With no tolerance, the planner's parameter holds."""

    tolerance: float | None = None
    ends_with_no_turn: bool = False


def read_planners(server: Section) -> dict[str, PlannerId]:
    """One planner answers for every id, so where they differ the strictest holds."""
    table, names = server.table, server["planner_plugins"]
    if "planner_id" in table.overrides:
        names = [*names, table.overrides["planner_id"]]
    if not names:
        raise ValueError("planner_server's planner_plugins is empty: name one, such as GridBased")
    planners = {name: _planner(server, name) for name in names}
    table.taken["planner_id"] = names[0]
    planners[names[0]].take("tolerance", value=_tolerance(planners[names[0]]))
    for planner in reversed(planners.values()):
        for key, setting in SHARED_BY_ALL_IDS.items():
            if planner.follows(key):
                planner.take(key, setting)
    for planner in sorted(planners.values(), key=lambda each: not each["allow_unknown"]):
        planner.take("allow_unknown")

    if steering := [limits for each in planners.values() if (limits := _steering(each))]:
        radii, reverses = zip(*steering, strict=True)
        table.taken.update(minimum_turning_radius=max(radii), allow_reverse=all(reverses))
    approach = "use_final_approach_orientation"
    return {
        name: PlannerId(_tolerance(each), each.follows(approach) and each[approach])
        for name, each in planners.items()
    }


def _planner(server: Section, name: str) -> Section:
    kind = plugin_class(server.within(name, "Any planner")["plugin"])
    return server.within(name, kind if kind in PLANNERS else PLANNERS[0])


def _tolerance(planner: Section) -> float:
    if not planner.gives("tolerance") and "tolerance" in planner.table.shared:
        return planner.table.shared["tolerance"]
    return _length(planner, "tolerance")


def _length(planner: Section, key: str) -> float:
    if not 0 <= (length := planner[key]) <= MAX_RADIUS:
        raise ValueError(f"{planner.path(key)} must be from 0 to {MAX_RADIUS:g} m, not {length}")
    return float(length)


def _steering(planner: Section) -> tuple[float, bool] | None:
    """The turning radius and whether the robot may reverse, if the plugin knows of them."""
    if planner.follows("lattice_filepath"):
        return _lattice_radius(planner), planner["allow_reverse_expansion"]
    if not planner.follows(key := "motion_model_for_search"):
        return None
    if (model := planner[key]) not in ("DUBIN", "REEDS_SHEPP"):
        raise ValueError(f"{planner.path(key)} must be DUBIN or REEDS_SHEPP, not {model!r}")
    return _length(planner, "minimum_turning_radius"), model == "REEDS_SHEPP"


def _lattice_radius(planner: Section) -> float:
    if "minimum_turning_radius" in planner.table.overrides:
        return 0.0
    if not (file := planner["lattice_filepath"]):
        return SAMPLE_LATTICE_RADIUS
    try:
        lattice = json.loads(Path(file).read_bytes())["lattice_metadata"]
        return float(lattice["turning_radius"]) if lattice["motion_model"] == "ackermann" else 0.0
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{planner.path('lattice_filepath')} gives no turning radius ({error!r}): mend it, or "
            "set minimum_turning_radius in the section astar_planner"
        ) from None
