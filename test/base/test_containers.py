"""The kernels' heap and hash table, against Python's own containers."""

import numpy as np
import pytest
from numba import njit

from astar_planner.base import heap as heaps
from astar_planner.base.hash_table import new_table, slot_of, table_with_room

push = njit(lambda heap, item, key: heaps.push(heap, item, key))
pop = njit(lambda heap: heaps.pop(heap))
clear = njit(lambda heap: heaps.clear(heap))
slot = njit(lambda table, key: slot_of(table, key))


@pytest.mark.parametrize("indexed", [False, True])
def test_a_heap_gives_the_item_with_the_least_key(indexed):
    random, heap, held = (
        np.random.default_rng(1),
        heaps.new_heap(1 + 49 * indexed, float, indexed),
        {},
    )
    for step in range(3000):
        if step == 1000:
            clear(heap)
            held.clear()
        elif held and random.random() < 0.4:
            least = heap.keys[0]
            assert least == min(held.values()) == held.pop(pop(heap))
        else:
            item, key = int(random.integers(50)) if indexed else step, float(random.integers(99))
            heap = heap if indexed else heaps.with_room(heap, 1)
            push(heap, item, key)
            held[item] = min(key, held.get(item, key))
        assert heap.size[0] == len(held)


def test_a_table_keeps_its_keys_as_it_grows():
    random, table, held = np.random.default_rng(2), new_table(0), set()
    for key in (random.integers(1, 900, 2000) * random.choice([1, -1, 1 << 40], 2000)).tolist():
        table = table_with_room(table, len(held) + 1)
        assert bool(table[slot(table, key)]) == (key in held)
        table[slot(table, key)] = key
        held.add(key)
    assert set(table.tolist()) == held | {0}
