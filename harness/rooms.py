"""Small maps made of rectangles."""

import numpy as np

from astar_planner import Grid

CELL = 0.05


def room(*blocks, size=(10.0, 6.0), walled=True):
    """A room at the origin, with obstacles given as left, bottom, right and top in metres."""
    data = np.zeros((round(size[1] / CELL), round(size[0] / CELL)), np.int8)
    if walled:
        data[[0, -1], :] = data[:, [0, -1]] = 100
    for block in blocks:
        left, bottom, right, top = (round(edge / CELL) for edge in block)
        data[bottom:top, left:right] = 100
    return Grid(data, CELL)


def corridor(length=10.0):
    """Along y = 0.65, and 1.2 m wide."""
    return room(size=(length, 1.3))


def door(width, x=5.0):
    """A room whose thin middle wall has a door at y = 3."""
    return room((x, 0, x + 0.1, 3 - width / 2), (x, 3 + width / 2, x + 0.1, 6))


def aisles(length):
    """Two aisles of 1.2 m, along y = 0.65 and y = 2.35, joined by 1.5 m at each end."""
    return room((1.5, 1.25, length - 1.5, 1.75), size=(length, 3.0))
