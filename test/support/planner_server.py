"""planner_server as nav2.launch.xml starts it, driven as Nav2's lifecycle manager drives it."""

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.action import ComputePathToPose
from nav2_msgs.srv import IsPathValid
from nav_msgs.msg import Path

from harness import reference
from harness.nav2 import RobotStandIn, failure, pillar_room, pose, positions
from support import launch

START, GOAL = pose(1.0, 3.0), pose(9.0, 3.0)
COSTMAP_NODE = "global_costmap/global_costmap"


class Managed:
    def __init__(self, domain, parameters, namespace=""):
        file = domain.folder / "nav2.yaml"
        file.write_text(parameters)
        launched = launch.expand("nav2.launch.xml", params_file=file, namespace=namespace)[0]
        self.process, self.probe = launch.start(domain, launched), domain.probe(namespace)

    def change(self, *labels):
        requests = (ChangeState.Request(transition=Transition(label=label)) for label in labels)
        name = "planner_server/change_state"
        return all(self.probe.call(ChangeState, name, request).success for request in requests)

    def bring_up(self, *, with_map=True):
        assert self.change("configure", "activate")
        self.world = RobotStandIn(self.probe)
        if with_map:
            self.world.publish_map(pillar_room(), "floor")
        self.client = self.world.clients[ComputePathToPose]
        return self

    def failure(self, goal=GOAL, start=START, planner_id=""):
        return failure(self.client.ask([goal], start, planner_id), self.process)

    def clearance(self):
        points = positions(self.client.ask([GOAL], START).result.path)
        return reference.clearance(pillar_room(), points)

    def is_valid(self, *poses):
        request = IsPathValid.Request(path=Path(header=START.header, poses=poses))
        return self.probe.call(IsPathValid, "is_path_valid", request).is_valid

    @property
    def state(self):
        return self.probe.call(GetState, "planner_server/get_state").current_state.label
