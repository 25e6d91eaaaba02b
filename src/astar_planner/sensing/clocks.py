"""Notices a ROS clock that stands still, jumps back, or is not the one that stamps the inputs."""

from astar_planner.sensing.notice import Notice

STANDSTILL = 2.0  # s of wall time
MAX_SKEW = 60.0  # s


def skew(what: str, stamp: float, ros_time: float) -> str:
    """A warning if `stamp` is not of the planner's clock, else empty text. Zero is no stamp."""
    if not stamp or abs(stamp - ros_time) <= MAX_SKEW:
        return ""
    return (
        f"{what} is stamped {stamp:.0f} s, but the planner's clock reads {ros_time:.0f} s; "
        "give every node the same use_sim_time"
    )


class ClockWatch:
    """The planner keeps time by a monotonic clock, so these faults are only warned of."""

    def __init__(self) -> None:
        self._ros_time = 0.0
        self._moved_at: float | None = None
        self._pose_stamp = 0.0

    def check(self, now: float, ros_time: float, pose_stamp: float) -> Notice | None:
        text = self._fault(now, ros_time, pose_stamp)
        return Notice("clock", text, recurring=True) if text else None

    def _fault(self, now: float, ros_time: float, pose_stamp: float) -> str:
        before, self._ros_time = self._ros_time, ros_time
        new_pose, self._pose_stamp = pose_stamp != self._pose_stamp, pose_stamp
        if ros_time != before or self._moved_at is None:
            self._moved_at = now
        if ros_time < before:
            return f"the clock jumped back from {before:.1f} to {ros_time:.1f} s"
        if now - self._moved_at > STANDSTILL:
            return (
                f"the clock stands still at {ros_time:.1f} s: "
                "the simulation is paused, or use_sim_time is set with no /clock"
            )
        # Until its first /clock message, a simulated clock reads zero.
        return skew("the robot's pose", pose_stamp, ros_time) if new_pose and ros_time else ""
