"""Loads the kernels for one kind of sensor, by using them."""

import numpy as np

from astar_planner.maps.grid import Grid
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.marks import near
from astar_planner.sensing.obstacles import MarkingRules
from astar_planner.sensing.scan import Scan
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.sensing.source import Source
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.view import Context, Observation
from astar_planner.sensing.walls import Walls, wall_ranges
from astar_planner.settings import Settings


def warm_up_sensor(data_type: str) -> None:
    walls, options = Walls.of(Grid([[0]], 5.0), Settings()), SourceSettings()
    context = Context(
        walls, options, 5.0, lambda *_: Transform(), Transform(), lambda xy: xy[:, 0] < 0
    )
    observation: Observation = Scan("", 0.0, 0.0, 1.0, 0.0, 5.0, np.ones(2))
    if data_type == "PointCloud2":
        observation = Cloud("", 0.0, *np.ones((3, 2, 2)))
        near(np.ones((2, 2)), np.ones((2, 2)), 1.0)
    rules = MarkingRules(walls, SensingSettings(), (0.0, 0.0, 0.0), 1.0)
    rules.apply(observation.view(context), Source("", "", data_type, 0.0), options, [], 0.0)
    wall_ranges(walls, np.zeros((2, 2)), np.ones((2, 2)), 1.0)
