"""A priority queue for kernels: a binary heap of whole numbers, the one with the least key on top.

Make it in Python, and pass it in. Nothing checks for room, so a search that has no bound on its
queue runs in batches, with `with_room` between them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from astar_planner.base.jit import helper, signed, unsigned

NOT_QUEUED = -1


class Heap(NamedTuple):
    """`items[0]` and `keys[0]` are the top."""

    items: NDArray[np.int32]
    keys: NDArray[Any]
    places: NDArray[np.int32]  # of each item in `items`; empty unless the heap is `indexed`
    size: NDArray[np.int64]  # one number


def new_heap(room: int, key_type: DTypeLike = np.float64, indexed: bool = False) -> Heap:
    """An `indexed` heap is for the items below `room`. It holds each once, so it is never full."""
    places = np.full(room if indexed else 0, NOT_QUEUED, np.int32)
    return Heap(np.empty(room, np.int32), np.empty(room, key_type), places, np.zeros(1, np.int64))


def with_room(heap: Heap, more: int) -> Heap:
    """The heap, or a larger one to take its place, with room for `more` items."""
    needed = int(heap.size[0]) + more
    return heap._replace(items=at_least(heap.items, needed), keys=at_least(heap.keys, needed))


def at_least(values: NDArray[Any], length: int) -> NDArray[Any]:
    """The array, or a longer copy. The new part takes no memory until it is used."""
    if length <= len(values):
        return values
    longer = np.empty(2 * length, values.dtype)
    longer.view(np.uint8)[: values.nbytes] = values.view(np.uint8)  # records copy slowly
    return longer


@helper
def push(heap: Heap, item: int, key: Any) -> None:
    """An indexed heap that holds the item already keeps the lower of its two keys."""
    place = signed(heap.places[unsigned(item)]) if len(heap.places) else NOT_QUEUED
    if place == NOT_QUEUED:
        place = heap.size[0]
        heap.size[0] += 1
    elif heap.keys[unsigned(place)] <= key:
        return
    _sift_up(heap, place, item, key)


@helper
def pop(heap: Heap) -> int:
    """Take the top. The gap sinks to the bottom, and the last item fills it."""
    items, keys = heap.items, heap.keys
    top, gap, last = signed(items[0]), signed(0), heap.size[0] - 1
    heap.size[0] = last
    while 2 * gap + 1 < last:
        child = 2 * gap + 1
        child += keys[unsigned(child + 1)] < keys[unsigned(child)]
        _put(heap, gap, items[unsigned(child)], keys[unsigned(child)])
        gap = child
    if gap != last:
        _sift_up(heap, gap, signed(items[unsigned(last)]), keys[unsigned(last)])
    if len(heap.places):
        heap.places[unsigned(top)] = NOT_QUEUED
    return int(top)


@helper
def clear(heap: Heap) -> None:
    for place in range(heap.size[0] if len(heap.places) else 0):
        heap.places[unsigned(heap.items[place])] = NOT_QUEUED
    heap.size[0] = 0


@helper
def _sift_up(heap: Heap, place: int, item: int, key: Any) -> None:
    while place:
        above = (place - 1) >> 1
        if heap.keys[unsigned(above)] <= key:
            break
        _put(heap, place, heap.items[unsigned(above)], heap.keys[unsigned(above)])
        place = above
    _put(heap, place, np.int32(item), key)


@helper
def _put(heap: Heap, place: int, item: np.int32, key: Any) -> None:
    heap.items[unsigned(place)], heap.keys[unsigned(place)] = item, key
    if len(heap.places):
        heap.places[unsigned(item)] = place
