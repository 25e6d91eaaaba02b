"""Feeds a Localisation from /tf, /tf_static and odom."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node

from astar_planner.navigation.localisation import Localisation
from astar_planner.navigation.status import Note
from astar_planner.navigation.transforms import Stamped
from astar_planner.ros import messages


class PoseFeed:
    """Subscribes for `node`. Ask `localisation` for poses, from any thread.

    `on_pose` is called after each message, and `on_note` for each faulty one.
    """

    def __init__(
        self,
        node: Node,
        on_pose: Callable[[], None] = lambda: None,
        on_note: Callable[[Note], None] | None = None,
    ) -> None:
        self.localisation = Localisation()
        self._logger = node.get_logger()
        self._on_pose = on_pose
        self._on_note = on_note or self._log
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            self._logger.warning("tf2_msgs is not installed, so /tf and /tf_static are not read")
        else:
            on_static = partial(self._on_tf, static=True)
            node.create_subscription(TFMessage, "/tf_static", on_static, messages.TF_STATIC)
            node.create_subscription(TFMessage, "/tf", self._on_tf, messages.TF)
        node.create_subscription(Odometry, "odom", self._on_odometry, messages.SENSOR)

    def _on_tf(self, message: Any, *, static: bool = False) -> None:
        for each in message.transforms:
            child = messages.frame_name(each.child_frame_id)
            try:
                pose = Stamped(
                    messages.frame_name(each.header.frame_id),
                    messages.transform_from(each.transform.translation, each.transform.rotation),
                    messages.seconds(each.header.stamp),
                )
                self.localisation.add_transform(child, pose, static=static)
            except ValueError as error:
                self._on_note(Note.refusal("tf", f"for '{child}', {error}"))
        self._on_pose()

    def _on_odometry(self, message: Odometry) -> None:
        self.localisation.note_robot()
        child = messages.frame_name(message.child_frame_id) or "base_link"
        try:
            pose = messages.stamped_from(message.header, message.pose.pose)
            self.localisation.add_odometry(child, pose)
        except ValueError as error:
            self._on_note(Note.refusal("odom", error))
        if (note := messages.orientation_note("odom", message.pose.pose)).text:
            self._on_note(note)
        self._on_pose()

    def _log(self, note: Note) -> None:
        self._logger.warning(note.text, throttle_duration_sec=5.0)
