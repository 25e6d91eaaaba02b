"""Why a trip with headings cannot be made, in words. Units are cells."""

import cmath
from collections.abc import Sequence

from astar_planner.errors import PlanningError, Reason
from astar_planner.maps.costmap import Costmap
from astar_planner.planning.diagnosis import MAPPED, MARK, ZONE, Cause, Culprit, Diagnosis
from astar_planner.planning.poses.arcs import FREE, GridPose
from astar_planner.planning.poses.clearance import RobotMap

NEAR = 3.0  # from the outline; an obstacle further away is not what holds the robot


class FailureExplainer:
    def __init__(self, costmap: Costmap, scene: RobotMap, diagnosis: Diagnosis) -> None:
        self._scene, self._diagnosis = scene, diagnosis
        self._settings, self._cell = costmap.layers.settings, costmap.layers.grid.resolution

    def start_blocked(self, start: GridPose) -> PlanningError:
        advice = "move the robot, or raise tolerance"
        advice += "" if self._settings.allow_reverse else ", or set allow_reverse"
        rest = f"and has no way out: {advice}"
        return self._blocked(Reason.START_BLOCKED, "start", start, rest)

    def goal_blocked(self, goal: GridPose, tolerance: float) -> PlanningError:
        rest = (
            f"and the robot can reach no pose within the tolerance of {tolerance * self._cell:g} "
            "m: move or turn the goal, or raise tolerance"
        )
        return self._blocked(Reason.GOAL_BLOCKED, "goal", goal, rest)

    def no_manoeuvre(
        self, start: GridPose, goal: GridPose, stuck: GridPose, cures: Sequence[str]
    ) -> PlanningError:
        """`cures` are the settings whose change alone would give a path."""

        def why() -> Cause:
            culprit = self._beside(stuck, 2 * self._scene.around_core)
            cause = f"{self._settings.body_name} does not fit past"
            if "minimum_turning_radius" in cures:
                radius = self._settings.minimum_turning_radius
                cause = f"minimum_turning_radius {radius:g} m is too wide to get past"
            advice = "; allow_reverse would give a path" if "allow_reverse" in cures else ""
            return (
                f"{cause} {culprit or 'the obstacles near ' + self._named(stuck)}{advice}",
                culprit,
            )

        subject = f"no path joins {self._named(start)} and {self._named(goal)}:"
        return self._diagnosis.failure(Reason.NO_PATH, subject, why)

    def _blocked(self, reason: Reason, name: str, pose: GridPose, rest: str) -> PlanningError:
        def why() -> Cause:
            culprit, body = self._beside(pose, NEAR), self._settings.body_name
            return f"is too near {culprit or 'an obstacle'} for {body}, {rest}", culprit

        return self._diagnosis.failure(reason, f"the {name} {self._named(pose)}", why)

    def _beside(self, pose: GridPose, distance: float) -> Culprit | None:
        """The most fleeting kind of obstacle around the robot is the likeliest cause."""
        core = pose.place + (0 if pose.yaw == FREE else self._scene.core * cmath.rect(1, pose.yaw))
        height, width = self._scene.cost.shape
        point = min(max(core.real, 0), width - 0.5), min(max(core.imag, 0), height - 0.5)
        reach = self._scene.around_core + distance
        for kinds in ((MARK,), (ZONE,), MAPPED):
            if culprit := self._diagnosis.nearest(point, *kinds, reach=reach):
                return culprit
        return None

    def _named(self, pose: GridPose) -> str:
        return self._diagnosis.named(pose.point)
