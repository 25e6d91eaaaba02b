"""A counting sort, which turns a list of edges into each node's own."""

import numpy as np

from astar_planner.base.jit import kernel
from astar_planner.graphs.graph import Indices


def grouped(keys: Indices, count: int) -> tuple[Indices, Indices]:
    """`first` and `order`, such that `order[first[k]:first[k + 1]]` lists where `keys` is k."""
    first, order = np.zeros(count + 2, np.int32), np.empty(len(keys), np.int32)
    _group(np.array(keys, np.int32), first, order)
    return first[:-1], order


@kernel
def _group(keys: Indices, first: Indices, order: Indices) -> None:
    for key in keys:
        first[key + 2] += 1
    for key in range(2, len(first)):
        first[key] += first[key - 1]
    for index in range(len(keys)):
        order[first[keys[index] + 1]] = index
        first[keys[index] + 1] += 1
