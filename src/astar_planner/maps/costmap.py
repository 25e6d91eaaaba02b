"""The cost of every cell: a map, its overlays and their inflation, kept up to date."""

import copy

import numpy as np
from numpy.typing import NDArray

from astar_planner.maps.inflation import LETHAL, MAX_COST, Costs, Inflation, Pause, no_pause
from astar_planner.maps.layers import ExtraCost, Layers, Marks
from astar_planner.maps.masks import cost_sources, extra_costs
from astar_planner.maps.obstacles import LayeredMap
from astar_planner.maps.windows import Window, windows_over, windows_that_differ
from astar_planner.maps.zones import slow_costs, weighted


class Costmap(LayeredMap):
    """`cost[row, column]`: 0 to 252 passable, else INSCRIBED, LETHAL or UNKNOWN."""

    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self._inflation = Inflation(*layers.inflation)
        self._extra = extra_costs(layers)
        self._slow, self._slow_multiplier = (
            slow_costs(layers),
            weighted(layers).cost_travel_multiplier,
        )
        self.cost = self._inflated(Window.whole(layers.grid.data.shape))

    @property
    def has_surcharges(self) -> bool:
        return self._extra is not None or self._slow is not None

    def surcharges(
        self, cells: NDArray[np.int64], delays: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """What layers of cost and slow zones add to a metre in some cells, by flat index.

        `delays` is what another speed limit adds there already. Only the lower speed counts.
        """
        added = np.zeros(len(cells))
        if self._extra is not None:
            added += self._extra.ravel()[cells] * (
                self.layers.settings.cost_travel_multiplier / MAX_COST
            )
        if self._slow is not None:
            slow = self._slow.ravel()[cells] * (self._slow_multiplier / MAX_COST)
            added += (slow - delays).clip(0)
        return added

    def update(self, layers: Layers) -> list[Window]:
        """Redo the cost around what differs. Returns the windows in which it changed."""
        changed = []
        for window in self._reached_by(self._edits_for(layers)):
            cost = self._inflated(window)
            if not np.array_equal(cost, self.cost[window]):
                self.cost[window] = cost
                changed.append(window)
        return changed

    def lasting_cost(self) -> Costs:
        """A copy of `cost` without what comes and goes: marks, and layers of extra cost."""
        bare = copy.copy(self)
        bare.cost = self.cost.copy()
        bare.update(self.layers.without_kind(Marks, ExtraCost))
        return bare.cost

    def cost_with(self, layers: Layers, window: Window, pause: Pause) -> Costs:
        """What `cost[window]` would be with other overlays, or with unknown cells allowed."""
        other = copy.copy(self)
        other._take(layers)
        return other._inflated(window, pause)

    def _edits_for(self, layers: Layers) -> list[Window]:
        """Take `layers`, and return where they differ from the last ones."""
        grid, keepout, marks = self.layers.grid, self._keepout, self._marks
        extra = self._extra
        if cost_sources(layers) != cost_sources(self.layers):
            self._extra = extra_costs(layers)
        self._take(layers)
        edits = []
        if layers.grid is not grid:
            edits += windows_that_differ(grid.data, layers.grid.data)
        for old, new in ((keepout, self._keepout), (extra, self._extra)):
            if old is new:
                continue
            if old is None or new is None:
                edits.append(Window.whole(self.cost.shape))
            else:
                edits += windows_that_differ(old.view(np.int8), new.view(np.int8))
        if self._marks is not marks:
            edits += windows_over(*np.divmod(np.setxor1d(marks, self._marks), grid.width))
        return edits

    def _reached_by(self, edits: list[Window]) -> list[Window]:
        reach, shape = self._inflation.reach, self.cost.shape
        if sum(edit.grown(2 * reach, shape).area for edit in edits) >= self.cost.size:
            return [Window.whole(shape)]
        return [edit.grown(reach, shape) for edit in edits]

    def _inflated(self, window: Window, pause: Pause = no_pause) -> Costs:
        occupancy = self.layers.grid.data
        outer = window.grown(self._inflation.reach, occupancy.shape)
        cost = np.empty(occupancy[outer].shape, np.uint8)
        self._fill_unmarked(outer, cost)
        cost[self._marks_in(outer)] = LETHAL
        self._inflation.apply(cost, pause)
        if self._extra is not None:
            np.maximum(cost, self._extra[outer], out=cost)
        if self._slow is not None:
            self._slow_down(cost, self._slow[outer])
        self.block_edge(outer, cost, self.radius)
        return cost[window.within(outer)]

    def _slow_down(self, cost: Costs, slow: Costs) -> None:
        """Scale the passable costs to the `weighted` multiplier, and add the zones' own."""
        scale = self.layers.settings.cost_travel_multiplier / self._slow_multiplier
        scaled = np.rint(np.arange(256) * scale).astype(np.uint16)[cost] + slow
        np.minimum(scaled, MAX_COST, out=cost, where=cost <= MAX_COST, casting="unsafe")
