"""Feeds a Localisation from /tf, /tf_static and odom."""

from collections.abc import Callable
from functools import partial

from nav_msgs.msg import Odometry
from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from astar_planner.ros import messages
from astar_planner.ros.tf_bytes import transforms_in
from astar_planner.sensing import from_ros
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.notice import Notice


class PoseFeed:
    """Subscribes for `node`. Ask `localisation` for poses, from any thread.

    `on_pose` is called after each message, and `on_notice` for each faulty one.
    """

    def __init__(
        self,
        node: Node,
        on_pose: Callable[[], None] = lambda: None,
        on_notice: Callable[[Notice], None] | None = None,
        group: CallbackGroup | None = None,
    ) -> None:
        self.localisation = Localisation()
        self._logger = node.get_logger()
        self._on_pose = on_pose
        self._on_notice = on_notice or self._log
        subscribe = partial(node.create_subscription, callback_group=group)
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            self._logger.warning("tf2_msgs is not installed, so /tf and /tf_static are not read")
        else:
            on_static = partial(self._on_tf, static=True)
            subscribe(TFMessage, "/tf_static", on_static, messages.TF_STATIC, raw=True)
            subscribe(TFMessage, "/tf", self._on_tf, messages.TF, raw=True)
        subscribe(Odometry, "odom", self._on_odometry, messages.SENSOR)

    def _on_tf(self, serialised: bytes, *, static: bool = False) -> None:
        for each in transforms_in(serialised):
            for notice in from_ros.take_transform(self.localisation, *each, static=static):
                self._on_notice(notice)
        self._on_pose()

    def _on_odometry(self, message: Odometry) -> None:
        for notice in from_ros.take_odometry(self.localisation, message):
            self._on_notice(notice)
        self._on_pose()

    def _log(self, notice: Notice) -> None:
        self._logger.warning(notice.text, throttle_duration_sec=5.0)
