"""The grid, map files, and the costmap made from them."""
