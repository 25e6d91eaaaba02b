"""Costs from outside: named layers, and the keepout mask's values below the threshold."""

from functools import reduce

import numpy as np

from astar_planner.maps.inflation import INSCRIBED, MAX_COST, Costs
from astar_planner.maps.keepout import highest_over
from astar_planner.maps.layers import ExtraCost, Fence, Keepout, Layers, Overlay


def sources_of(layers: Layers) -> list[Overlay]:
    return [each for each in layers.overlays if isinstance(each, ExtraCost | Fence | Keepout)]


def extra_costs(layers: Layers) -> Costs | None:
    """The least that each cell of the map costs, or None if nothing adds to it."""
    grids = [each.grid for each in layers.of_kind(ExtraCost)]
    for keepout in layers.of_kind(Keepout):
        values = keepout.mask.data
        if ((values > 0) & (values < keepout.lowest_wall(layers.settings))).any():
            grids.append(keepout.mask)
    percents = (highest_over(grid, layers.grid, 1).view(np.uint8) for grid in grids)
    costs = [(each.astype(np.uint16) * MAX_COST // 100).astype(np.uint8) for each in percents]
    costs += [fence.outside.view(np.uint8) * np.uint8(INSCRIBED) for fence in layers.of_kind(Fence)]
    if not costs:
        return None
    highest = reduce(np.maximum, costs)
    highest.flags.writeable = False  # like a grid's data, so one compiled comparison serves
    return highest
