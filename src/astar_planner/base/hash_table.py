"""A set of whole numbers for kernels: a hash table with linear probing. No key may be 0.

    slot = slot_of(table, key)
    if not table[slot]:
        table[slot] = key

For a map, keep the values by slot, in an array as long as the table.
"""

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import helper, kernel, signed, unsigned

HashTable = NDArray[np.int64]

FULLEST = 0.7  # past this share of the slots, probing gets slow
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads neighbouring keys evenly


@kernel
def new_table(room: int) -> HashTable:
    """An empty table for up to that many keys."""
    slots = 2
    while FULLEST * slots < room + 1:
        slots *= 2
    return np.zeros(slots, np.int64)


@kernel
def table_with_room(table: HashTable, room: int) -> HashTable:
    """The table, or a larger one in which the keys have other slots, for that many in all."""
    if room < FULLEST * len(table):
        return table
    larger = new_table(2 * room)
    for key in table:
        if key:
            larger[slot_of(larger, key)] = key
    return larger


@helper
def hashed(key: int, slots: int) -> int:
    """A number below `slots`, which is a power of two."""
    return int(signed(unsigned(key ^ key >> 29) * GOLDEN >> unsigned(33)) & (slots - 1))


@helper
def slot_of(table: HashTable, key: int) -> int:
    """Where the key is, or else the empty slot in which it belongs."""
    slot = hashed(key, len(table))
    while table[unsigned(slot)] and table[unsigned(slot)] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot
