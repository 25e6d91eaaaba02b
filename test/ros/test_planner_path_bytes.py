"""The Path's bytes, held to rclpy's own reading of them."""

import numpy as np
import pytest
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message

from astar_planner.ros.messages import path_message
from astar_planner.ros.path_bytes import path_bytes
from support.planner_rig import header, poses_of


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_rclpy_reads_back_the_same_path_for_frame_names_of_every_length(count):
    poses = np.random.default_rng(count).uniform(-3, 3, (count, 3))
    for frame in [*("f" * length for length in range(260)), "büro/карта"]:
        stamped = header(frame, 1.7e9 + 0.25)
        path = deserialize_message(path_bytes(stamped, poses), Path)
        assert path.header == stamped and all(pose.header == stamped for pose in path.poses)
        assert np.allclose(poses_of(path), poses, rtol=0, atol=1e-12)
        assert np.allclose(poses_of(path_message(stamped, poses)), poses, rtol=0, atol=1e-12)
        flat = [(p.pose.position.z, p.pose.orientation.x, p.pose.orientation.y) for p in path.poses]
        assert not np.any(flat)
