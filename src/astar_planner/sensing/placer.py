"""Puts a sensor's message on the grid, by the transforms of its stamp."""

import math
from functools import partial

from astar_planner.base.geometry import as_complex
from astar_planner.maps.layers import Layers
from astar_planner.sensing.localisation import Placement
from astar_planner.sensing.looks import Sweep
from astar_planner.sensing.self_filter import body_reach, on_body
from astar_planner.sensing.settings import SensingSettings
from astar_planner.sensing.source import Source
from astar_planner.sensing.transform_tree import TransformError
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Context, Heights, Observation, View
from astar_planner.sensing.walls import Walls

TRANSFORM_WAIT = 0.6  # s that a message waits for the transforms of its stamp
OFF_THE_FLOOR = 0.5  # m; a base frame this far from z = 0 shows that the floor is elsewhere too


class Placer:
    """For one turn of the server's loop. `robot` is in the grid's frame."""

    def __init__(
        self,
        placement: Placement,
        to_grid: Transform,
        robot: Transform,
        layers: Layers,
        settings: SensingSettings,
    ) -> None:
        self.robot, self.body = robot, layers.settings
        self.walls = Walls.of(layers.grid, layers.settings)
        self.placement, self._settings = placement, settings
        self._grid_on_map = layers.grid.origin
        height = robot.translation[2]
        self._floor = height if abs(height) > OFF_THE_FLOOR else 0.0
        self._to_grid = Transform((0.0, 0.0, -self._floor)) @ to_grid

    def view(self, source: Source, observation: Observation, waited: float) -> View:
        """Of a message that came `waited` seconds ago. Raises TransformError, or NotYetError."""
        placement, settings, options = self.placement, self._settings, source.options
        wait = waited < TRANSFORM_WAIT

        def place(frame: str, stamp: float) -> Transform:
            return self._to_grid @ placement.of(frame, stamp, settings.pose_timeout, wait)

        # A cloud may come in a fixed frame, such as odom, which moves against the robot.
        mount = placement.tree.lookup(
            placement.base_frame,
            observation.frame or "(none)",
            observation.stamp,
            wait=wait,
            corrections=placement.corrections,
        )
        up, down = placement.tree.chain(placement.base_frame, observation.frame)
        context = Context(
            walls=self.walls,
            source=options,
            heights=self._heights(source),
            reach=options.obstacle_max_range or settings.obstacle_max_range,
            noise=settings.range_noise,
            place=place,
            latest_stamp=placement.latest_stamp,
            mount=mount,
            on_body=partial(on_body, self.body),
            body_reach=body_reach(self.body),
            in_fixed_frame=bool(up and not down),
            habits=source.habits,
            marks=source.marks.rows,
        )
        view = observation.view(context)
        lag = placement.latest_stamp - (observation.stamp or math.inf)
        if lag > (options.timeout or settings.scan_timeout):
            raise TransformError(f"its stamps are {lag:.0f} s behind the robot's pose")
        return view

    def sweep(self, view: View, stamp: float) -> Sweep:
        """A view as seen from above, to find what moves."""
        rays = complex(*view.origin[:2]), view.field(), as_complex(view.returns)
        errors = self._settings.range_noise, view.least_range, view.smear, view.drift
        return Sweep(stamp, *rays, self._grid_on_map, *errors)

    def _heights(self, source: Source) -> Heights:
        options, floor, settings = source.options, self._floor, self._settings
        low = max(options.min_obstacle_height, options.min_global_height - floor)
        high = min(options.max_obstacle_height, options.max_global_height - floor)
        if low >= high or options.max_global_height <= floor:
            raise TransformError(f"its heights leave nothing above the floor, at z = {floor:.2f} m")
        return Heights(low, high, settings.tilt_error, settings.near_range + body_reach(self.body))
