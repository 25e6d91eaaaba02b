"""The `planner_node` executable."""

import sys
import warnings
from typing import TYPE_CHECKING

from astar_planner.ros.runner import run
from astar_planner.start_up import loading_for_good

if TYPE_CHECKING:
    from astar_planner.ros.planner_interface import PlannerNode

# A callback takes the GIL several times. At Python's usual 5 ms a turn, a worker that is building
# messages would use up the 20 ms in which Nav2 wants a goal acknowledged.
GIL_TURN = 0.0005  # s


def _make_node() -> "PlannerNode":
    # Imported here, where `run` can explain a missing numba and Ctrl-C is already handled.
    with loading_for_good(), warnings.catch_warnings(record=True) as caught:
        from astar_planner.ros.planner_interface import PlannerNode

    return PlannerNode("; ".join({str(warning.message) for warning in caught}))


def main() -> int:
    sys.setswitchinterval(GIL_TURN)
    return run(_make_node, lambda node: node.stop(), outlive_errors=True)


if __name__ == "__main__":
    sys.exit(main())
