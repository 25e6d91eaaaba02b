# An office floor of 20 x 12.5 m. The point (0, 0) is in its lobby.
image: office.png
mode: trinary
resolution: 0.05
origin: [-2.5, -6.5, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
