#!/bin/sh
cd "$(dirname "$0")" || exit
astar-planner plan map.yaml --params params.yaml --keepout 1_keepout.yaml --costs 2_costs_traffic.yaml --marks 3_sensor_scan.csv --lanes 4_lanes.geojson --start 2.0 2.0 --start-yaw 0.0 --via-pose 10.0 2.0 0.0 --goal 18.0 10.0 --yaw 1.57
