"""A simulated robot drives along lanes."""

from pathlib import Path

import numpy as np
import pytest

from astar_planner import load_graph, load_map
from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.world import Box
from astar_planner.navigation.settings import Configuration
from harness.driving import FAST, Drive
from support.lanes import distances, hall, metres_against, ring, save_ring
from support.zones import rectangle, save_site, zone

SHARED = Path(__file__).parents[3] / "shared"


def test_a_box_that_the_map_lacks_is_passed_within_the_deviation(simulate, tmp_path):
    loop = simulate(hall())
    loop.world.boxes.append(Box(9.0, 2.0, 0.4))
    file = str(save_ring(tmp_path / "ring.geojson"))
    driver = loop.add_robot((4.0, 2.0, 0.0), parameters={**FAST, "lanes_file": file})
    trip = Drive(loop, driver, (14.0, 2.0)).run(60)
    assert trip.arrived, trip
    assert 0.4 < distances(ring(), trip.track).min(axis=1).max() < 1.05
    assert metres_against(ring(), trip.track) < 0.05


@pytest.mark.skipif(not SHARED.is_dir(), reason="Nav2's warehouse is not in ../shared")
def test_nav2s_warehouse_is_driven_with_its_lanes_and_a_shut_one_is_avoided():
    file = SHARED / "graphs/warehouse_graph.geojson"
    graph, parameters = load_graph(file), {**FAST, "lanes_file": str(file)}
    loop = ClosedLoop(load_map(SHARED / "maps/nav2_warehouse/warehouse.yaml"))
    driver = loop.add_robot((2.0, -19.65, -1.57), parameters=parameters)
    trip = Drive(loop, driver, (-4.5, -12.0)).run(2)
    first_path = trip.paths[-1]

    # Shut the lanes where that path is half way.
    shut = distances(graph, first_path[[len(first_path) // 2]])[0] < 0.01
    closed = {"landmarks": 0, "closed_lanes": graph.edge_ids[shut].tolist()}
    driver.stack.server.configure(Configuration.from_parameters(parameters | closed))
    assert trip.run(400).arrived, trip
    assert np.hypot(*(np.array(trip.track) - first_path[len(first_path) // 2])[:, :2].T).min() > 1
    assert metres_against(graph, trip.track) < 0.05
    assert distances(graph, trip.track).min(axis=1).max() < 0.5


@pytest.mark.parametrize("kind", ["zones_file", "lanes_file"])
def test_the_follower_keeps_to_a_limit_from_its_first_metre_and_on_time(kind, simulate, tmp_path):
    file = save_site(tmp_path / "site.geojson", zone(rectangle(15, 4, 20, 7), abs_speed_limit=0.3))
    lane = '"id": 11, "startid": 1'
    file.write_text(file.read_text().replace(lane, f'"speed_limit": 30, {lane}'))
    loop = simulate(hall())
    driver = loop.add_robot(
        (18.0, 2.0, 1.57) if kind == "zones_file" else (14.0, 2.0, 0.0),
        parameters={"max_speed": 1.0, kind: str(file)},
    )
    trip, speeds = Drive(loop, driver, (18.0, 6.0, 1.57)), []
    trip.run(60, lambda: speeds.append(driver.robot.speed))
    assert trip.arrived, trip
    inside = np.array(trip.track[1 : len(speeds) + 1])[:, 1] > (4 if kind == "zones_file" else 3)
    assert 0.27 < np.array(speeds)[inside].max() < 0.31 and max(speeds) > 0.7


def test_the_status_counts_down_the_time_that_the_trip_takes():
    loop = ClosedLoop(hall((8, 0, 9, 8)))
    driver = loop.add_robot((3.0, 3.0, 0.0), parameters=FAST)
    trip, values = Drive(loop, driver, (13.0, 4.0, 0.0)).run(4), driver.stack.outputs.values
    forecast, asked = float(values["time_remaining"]), loop.now
    assert trip.run(90, lambda: driver.status.message == "arrived").says("arrived")
    assert loop.now - asked == pytest.approx(forecast, 0.12)
