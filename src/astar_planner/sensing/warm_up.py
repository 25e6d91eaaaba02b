"""Loads the kernels for one kind of sensor, by using them."""

import math

import numpy as np

from astar_planner.maps.grid import Grid
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.evidence import Evidence, pass_for_walls
from astar_planner.sensing.marks import near
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.sensing.source import Source
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Context, Heights, Observation
from astar_planner.sensing.walls import Walls
from astar_planner.settings import Settings


def warm_up_sensor(data_type: str) -> None:
    """Marks something, and then looks at its place with no return."""
    walls = Walls.of(Grid([[0]], 5.0), Settings())
    source = Source("", "", SourceSettings(data_type=data_type), 0.0)
    for reading in (1.0, math.inf):
        observation: Observation = Scan("", 0.0, 0.5, 1.0, 0.0, 5.0, np.full(1, reading))
        if data_type == "PointCloud2":
            level = np.full((1, 1), reading)
            observation = Cloud("", 0.0, level, level, np.zeros((1, 1)))
        context = Context(
            walls=walls,
            source=source.options,
            heights=Heights(-1.0, 1.0, 0.0, 0.0),
            reach=5.0,
            noise=0.0,
            place=lambda *_: Transform(),
            latest_stamp=0.0,
            mount=Transform(),
            on_body=lambda xy: xy[:, 0] < 0,
            body_reach=0.0,
            in_fixed_frame=False,
            habits=source.habits,
            marks=source.marks.rows,
        )
        view = observation.view(context)
        source.habits = view.habits
        view.field()
        Evidence(view, walls, SensingSettings(), (0.0, 0.0, 0.0), 5.0, 0.0).apply(source, [])
    near(np.ones((2, 2)), np.ones((2, 2)), 1.0)
    pass_for_walls(source.marks.rows, walls, SensingSettings(), (0.0, 0.0, 0.0))
