"""A client of Nav2's planner actions, for whichever distribution's nav2_msgs is installed."""

import math
import re

import numpy as np
from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav_msgs.msg import Odometry
from nav_msgs.srv import GetPlan
from rclpy.action import ActionClient
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from astar_planner import Grid
from astar_planner.ros.messages import grid_message, pose_stamped_message
from harness.ros import LATCHED, LONG_TIMEOUTS

ACTION_NAMES = {
    ComputePathToPose: "compute_path_to_pose",
    ComputePathThroughPoses: "compute_path_through_poses",
}


def pose(x, y, yaw=0.0, frame="map"):
    return pose_stamped_message(Header(frame_id=frame), x, y, yaw)


def pillar_room(south_closed=False):
    """Mirror images of a route pass north and south of the pillar."""
    data = np.zeros((120, 200), np.int8)
    data[0 if south_closed else 45 : 75, 90:110] = 100
    return Grid(data, 0.05)


def positions(path):
    return np.array([(each.pose.position.x, each.pose.position.y) for each in path.poses])


def failure(response, node):
    """The code's name and the reason, if any. From the log, as Humble's results lack both."""
    if response.status == GoalStatus.STATUS_SUCCEEDED:
        return ""
    return re.findall("answered Nav2 with (.*)", node.log)[-1]


def action_goal(action, goals, start=None, planner_id="GridBased"):
    """With no `start`, the planner starts from the robot."""
    request = action.Goal(planner_id=planner_id)
    if start is not None:
        request.start, request.use_start = start, True
    if action is ComputePathToPose:
        (request.goal,) = goals
    elif hasattr(request.goals, "goals"):
        request.goals.goals = goals
    else:
        request.goals = goals
    return request


class PlannerClient:
    """Sends goals to one of the two actions. Poses are PoseStamped messages."""

    def __init__(self, probe, action):
        self.probe = probe
        self.action = action
        self.client = ActionClient(probe.node, action, ACTION_NAMES[action])
        probe.wait_until(self.client.server_is_ready, ACTION_NAMES[action])

    def request(self, *arguments, **options):
        return action_goal(self.action, *arguments, **options)

    def send(self, request):
        """Return the goal's handle as soon as the server has acknowledged it."""
        handle = self.probe.result(self.client.send_goal_async(request), "an acknowledgement")
        assert handle.accepted
        return handle

    def finish(self, handle):
        """Return the response, which has `status` and `result`."""
        return self.probe.result(handle.get_result_async(), "the action's result")

    def ask(self, *arguments, **options):
        return self.finish(self.send(self.request(*arguments, **options)))


class RobotStandIn:
    """Stands in for the map server, the robot and its lidar. `clients` has one for each action."""

    def __init__(self, probe):
        self.probe, self.place = probe, None
        self.clients = {action: PlannerClient(probe, action) for action in ACTION_NAMES}
        self.scan = LaserScan(angle_min=-0.05, angle_max=0.05, angle_increment=0.05, range_max=8.0)
        self.scan.header.frame_id, self.scan.ranges = "base_link", [3.5] * 3

    def publish_map(self, grid, topic="map"):
        self.probe.publish(topic, grid_message(Header(frame_id="map"), grid), LATCHED)

    def stand_at(self, x, y):
        """Report the robot there, until the planner has heard."""
        if self.place is None:
            self.probe.publish_every(0.05, "odom", self._odometry)
        self.place = pose(x, y)
        request = GetPlan.Request(goal=self.place)

        def starts_there():
            path = self.probe.call(GetPlan, "astar_planner/get_plan", request).plan
            return path.poses and math.dist(positions(path)[0], (x, y)) < 1e-6

        self.probe.wait_until(starts_there, "the robot's pose")

    def see(self, distance):
        """Report something this far ahead. Returns the lidar's timer."""
        self.scan.ranges = [distance] * 3
        return self.probe.publish_every(0.05, "scan", lambda: self.scan)

    def _odometry(self):
        odometry = Odometry(header=self.place.header, child_frame_id="base_link")
        odometry.pose.pose = self.place.pose
        return odometry


class Server(RobotStandIn):
    """A planner node whose map is `grid`, which is free at (2, 2)."""

    def __init__(self, domain, grid, **parameters):
        self.node = domain.start("planner_node", parameters=LONG_TIMEOUTS | parameters)
        super().__init__(domain.probe())
        self.publish_map(grid)
        client, floor = self.clients[ComputePathToPose], pose(2.0, 2.0)
        self.probe.wait_until(lambda: client.ask([floor], floor).result.path.poses, "the map")
