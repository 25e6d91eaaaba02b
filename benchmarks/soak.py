"""Send goal after goal to the real node under changing maps; check each path, and its memory."""

import argparse
import sys
import time

import numpy as np
from nav_msgs.msg import OccupancyGrid, Path

from astar_planner import Grid, Settings
from astar_planner.ros.messages import LATCHED
from benchmarks.client import Client, map_bytes, path_points
from benchmarks.generated_maps import generate
from benchmarks.memory import MB, resident_bytes
from benchmarks.report import markdown, progress
from benchmarks.workload import make_case, window
from harness import reference, ros

GOALS_PER_MAP = 50
GOALS_PER_REFUSAL = 20
SAMPLES = 20  # of the node's memory
ALLOWED_GROWTH = 5 * MB  # from the first half of the run to the second
ANSWER_DEADLINE = 30.0  # s


class ChangingOffice:
    """An office in which boxes come and go, and whose map changes size and origin."""

    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)
        self._empty = generate("office", 320, 260, seed=seed)
        self._boxes = self._rng.integers(0, self._empty.data.shape[::-1], (12, 2))
        # What is connected with every box in place is connected on every map.
        fullest = make_case("office", self._with(self._boxes, margin=0), 5000, seed)
        self.places = fullest.ends[:, 1]

    def next_map(self):
        present = self._rng.random(len(self._boxes)) < 0.5
        return self._with(self._boxes[present], margin=self._rng.choice([0, 0, 0, 0, 7, 30]))

    def _with(self, boxes, margin):
        data, resolution = self._empty.data.copy(), self._empty.resolution
        for box in boxes:
            data[window(self._empty, box, 0.5)] = 100
        corner = -margin * resolution
        return Grid(np.pad(data, margin, constant_values=-1), resolution, (corner, corner, 0))


class Soak(Client):
    """Goals race each new map: a path may be on the old one until the costmap shows the new."""

    def __init__(self):
        super().__init__()
        self.paths, self.least_clearance = 0, np.inf
        self._possible_maps = []
        self._applied = None
        self._path_end = None
        self.ros.node.create_subscription(Path, "plan", self._check_path, ros.LATCHED, raw=True)
        self.ros.node.create_subscription(
            OccupancyGrid, "astar_planner/costmap", self._on_costmap, LATCHED
        )

    def change_map(self, grid):
        self._possible_maps.append(reference.Walls(grid))
        self.send_map(map_bytes(grid))

    def newest_map_is_applied(self):
        return np.array_equal(self._applied, self._possible_maps[-1].grid.data.ravel() == 100)

    def trip(self, start, goal):
        settled = self.newest_map_is_applied()
        self._path_end = None
        self.place_robot(start)
        self.send_goal(goal)
        self._await(lambda: self._path_end == tuple(goal), f"a path to {goal}")
        if settled:  # paths arrive in order, so none on an older map can follow
            del self._possible_maps[:-1]

    def refusal(self):
        self.status = {}
        self.send_goal((-100.0, -100.0))
        self._await(lambda: self.status.get("message") == "goal_outside_map", "a refusal")

    def _await(self, condition, what):
        try:
            self.ros.wait_until(condition, what, ANSWER_DEADLINE)
        except TimeoutError as error:
            sys.exit(f"FAILED: {error}; the last status was {self.status}")

    def _on_costmap(self, costmap):
        self._applied = np.frombuffer(costmap.data, np.int8) == 100

    def _check_path(self, serialised):
        if len(points := path_points(serialised)):
            clearance = max(walls.clearance(points) for walls in self._possible_maps)
            if clearance < Settings.robot_radius - 1e-9:
                sys.exit(f"FAILED: a path passes {clearance:.4f} m from an obstacle: {points}")
            self.paths += 1
            self.least_clearance = min(self.least_clearance, clearance)
            self._path_end = tuple(points[-1])


def run(options):
    office, rng = ChangingOffice(options.seed), np.random.default_rng(options.seed)
    rows, began = [], time.monotonic()
    with Soak() as soak:
        soak.change_map(office.next_map())
        soak.await_robot(office.places[0])
        for goal in range(1, options.goals + 1):
            if goal % GOALS_PER_MAP == 0:
                soak.change_map(office.next_map())
            if goal % GOALS_PER_REFUSAL == 0:
                soak.refusal()
            else:
                soak.trip(*rng.choice(office.places, 2, replace=False))

            seconds = time.monotonic() - began
            if seconds > 60 * options.minutes:
                break
            if goal * SAMPLES // options.goals > len(rows):
                memory = resident_bytes(soak.planner.pid) / MB
                rows.append({"Goals": goal, "Seconds": seconds, "The node's MB": f"{memory:.1f}"})
                progress(f"{goal:,} goals in {seconds:.0f} s; the node holds {memory:.1f} MB")
        return rows, soak.paths, soak.least_clearance


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--goals", type=int, default=100_000, help="default: 100,000")
    parser.add_argument("--minutes", type=float, default=30, help="give up after (default: 30)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.goals < SAMPLES:
        parser.error(f"--goals must be at least {SAMPLES}")

    rows, paths, clearance = run(options)
    progress("")
    if rows:
        print(markdown("Soak", f"{paths:,} paths; least clearance {clearance:.4f} m.", rows))
    if len(rows) < SAMPLES:
        sys.exit(f"FAILED: fewer than {options.goals:,} goals in {options.minutes:g} minutes")
    # Landmark tables come and go with the maps, so compare the peaks of two stretches.
    memory = [float(row["The node's MB"]) for row in rows]
    growth = max(memory[SAMPLES // 2 :]) - max(memory[: SAMPLES // 2])
    print(f"Peak memory grew by {growth:.1f} MB from the first half of the run to the second.")
    if growth * MB > ALLOWED_GROWTH:
        sys.exit(f"FAILED: more than {ALLOWED_GROWTH / MB:g} MB")


if __name__ == "__main__":
    main()
