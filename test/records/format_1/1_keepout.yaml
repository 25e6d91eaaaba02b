image: 1_keepout.png
mode: raw
resolution: 1.0
origin: [8.0, 9.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
