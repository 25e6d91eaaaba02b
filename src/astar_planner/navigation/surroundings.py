"""All that a plan depends on besides its goal."""

from collections.abc import Callable

from astar_planner.errors import PlanningError
from astar_planner.navigation.lidar import Lidar
from astar_planner.navigation.live_map import LiveMap
from astar_planner.navigation.localisation import Fix, Localisation
from astar_planner.navigation.node_settings import NodeSettings
from astar_planner.navigation.transforms import Pose, Stamped
from astar_planner.settings import Settings


class Surroundings:
    """The map, the lidar and the robot's pose, with the settings and monotonic clock in force."""

    def __init__(
        self,
        localisation: Localisation,
        settings: Settings,
        options: NodeSettings,
        clock: Callable[[], float],
    ) -> None:
        self.localisation = localisation
        self.options = options
        self.clock = clock
        self.map = LiveMap(settings)
        self.lidar = Lidar(self.map, localisation, clock)

    def robot(self) -> Fix:
        """The robot's pose in the map's frame. Raises `no_map` or `no_pose`."""
        self.map.require()
        options = self.options
        return self.localisation.robot(self.map.frame, options.base_frame, options.pose_timeout)

    def has_pose_within(self, seconds: float) -> bool:
        """Whether the robot's pose is no older than that."""
        try:
            self.localisation.robot(self.map.frame, self.options.base_frame, seconds)
        except PlanningError:
            return False
        return True

    def on_map(self, pose: Stamped) -> Pose:
        """`pose` in the map's frame. Raises `no_map` or `no_transform`."""
        self.map.require()
        return self.localisation.carry(pose, self.map.frame)

    def require_overlays(self) -> None:
        """Raises `no_transform` while a keepout mask is unplaced, `no_scan` if the lidar died."""
        self.map.place_keepout(self.localisation)
        self.lidar.require_alive(self.options)
