"""A client of Nav2's planner actions, for whichever distribution's nav2_msgs is installed."""

import numpy as np
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from rclpy.action import ActionClient
from std_msgs.msg import Header

from astar_planner.ros.messages import grid_message, pose_stamped_message
from support.ros import LATCHED, PATIENT

ACTION_NAMES = {
    ComputePathToPose: "compute_path_to_pose",
    ComputePathThroughPoses: "compute_path_through_poses",
}


def pose(x, y, yaw=0.0, frame="map"):
    return pose_stamped_message(Header(frame_id=frame), x, y, yaw)


def positions(path):
    return np.array([(each.pose.position.x, each.pose.position.y) for each in path.poses])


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


class Server:
    """A planner node whose map is `grid`, which is free at (2, 2), and a client of each action."""

    def __init__(self, domain, grid, **parameters):
        self.node = domain.start("planner_node", parameters=PATIENT | parameters)
        self.probe = domain.probe()
        self.clients = {action: PlannerClient(self.probe, action) for action in ACTION_NAMES}
        self.publish_map(grid)
        client, floor = self.clients[ComputePathToPose], pose(2.0, 2.0)
        self.probe.wait_until(lambda: client.ask([floor], floor).result.path.poses, "the map")

    def publish_map(self, grid):
        self.probe.publish("map", grid_message(Header(frame_id="map"), grid), LATCHED)
