"""From a route of cells to a smooth path that is as clear, and hardly costlier."""
