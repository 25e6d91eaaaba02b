"""The real node's record of a failure, repeated by a shell with the command in its log."""

import os
import re
import subprocess
import sys
from pathlib import Path

from nav_msgs.srv import GetPlan

from harness.rooms import room
from support.planner_rig import Rig, goal_message


def test_a_goal_and_a_query_are_repeated_by_the_commands_in_the_log(domain):
    rig = Rig(domain, "robot1", retry_timeout=0.2, robot_radius=0.31)
    rig.pose = (1.0, 3.0, 0.5)
    rig.ready(room((4, 0, 4.2, 2.75), (4, 3.25, 4.2, 6), size=(8.0, 6.0)))

    def commands():
        return re.findall(r"with no robot: (.*)", rig.node.log)

    rig.send(goal_message((7.0, 3.0, 0.0)))
    rig.wait_until(commands, "the goal's record")
    request = GetPlan.Request(goal=goal_message((4.1, 1.0, 0.0)), tolerance=0.1)
    assert not rig.probe.call(GetPlan, "astar_planner/get_plan", request).plan.poses
    rig.wait_until(lambda: len(commands()) == 2, "the query's record")

    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command, reason in zip(commands(), ("no_path", "goal_blocked"), strict=True):
        assert f"{domain.folder}/astar_planner_failures/robot1/" in command
        done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
        assert done.returncode == 1 and done.stdout.startswith(f"No plan ({reason})"), done.stderr
    for goal in ("7.000, 3.000", "4.100, 1.000"):
        assert f"[start (1.000, 3.000, 0.500), goal ({goal}, 0.000)]" in rig.node.log
