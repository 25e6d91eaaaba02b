"""Sending a simulated robot to a goal, and judging its trip by the true geometry."""

import math

import numpy as np

FAST = {"max_speed": 0.5}


class Drive:
    """Begins once the robot has had a moment to look around."""

    def __init__(self, loop, driver, goal, settle=1.0):
        self.loop, self.driver, self.goal = loop, driver, goal
        loop.run(settle)
        self.began, self.track = loop.now, [driver.robot.pose]
        self._statuses, self._paths = len(driver.stack.statuses), len(driver.stack.paths)
        driver.stack.send_goal((*goal, 0.0)[:3])

    @property
    def statuses(self):
        return self.driver.stack.statuses[self._statuses :]

    @property
    def paths(self):
        return self.driver.stack.paths[self._paths :]

    @property
    def messages(self):
        return {status.message for status in self.statuses}

    @property
    def ended(self):
        return any(status.active for status in self.statuses) and not self.statuses[-1].active

    @property
    def arrived(self):
        near = math.dist(self.driver.robot.pose[:2], self.goal[:2]) < 0.25
        return self.ended and self.driver.status.message == "arrived" and near

    @property
    def driven(self):
        return np.hypot(*np.diff(np.array(self.track)[:, :2], axis=0).T).sum()

    def says(self, message, text=""):
        return any(s.message == message and text in s.explanation for s in self.statuses)

    def run(self, seconds, until=lambda: False):
        """Drive until the goal ends or something holds. There must be no contact."""

        def done():
            self.track.append(self.driver.robot.pose)
            return self.ended or until()

        self.loop.run(seconds, done)
        assert self.driver.robot.contacts == 0, self
        return self

    def __repr__(self):
        news = dict.fromkeys(f"{s.message}: {s.explanation}" for s in self.statuses)
        where = f"at {np.round(self.driver.robot.pose, 2)} after {self.loop.now - self.began:.0f} s"
        return "\n".join([where, *list(news)[-4:]])
