"""Times the planner that is first on the path, for `builds.py`. Pickles go in and out.

It uses only what every version's manual offers, and nothing else of this checkout.
"""

import gc
import pickle
import sys
import time

from astar_planner import Grid, Planner


def serve():
    planner = Planner(Grid([[0] * 20] * 20, 0.1))
    planner.prepare()
    gc.freeze()
    while sys.stdin.buffer.peek():
        name, arguments = pickle.load(sys.stdin.buffer)
        began = time.perf_counter()
        if name == "new":
            planner = Planner(Grid(*arguments))
            result = None
        else:
            result = getattr(planner, name)(*arguments)
        milliseconds = 1000 * (time.perf_counter() - began)
        pickle.dump((milliseconds, result and result.cost), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    serve()
