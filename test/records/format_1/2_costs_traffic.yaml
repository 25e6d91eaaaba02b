image: 2_costs_traffic.png
mode: raw
resolution: 2.0
origin: [4.0, 3.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
