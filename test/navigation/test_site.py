"""Lanes and layers of cost in the running server."""

import numpy as np
import pytest

from astar_planner import Grid
from astar_planner.navigation.settings import Configuration
from harness.rooms import CELL, room
from support.lanes import hall, save_ring
from support.planner_scenes import NORTH, PILLAR, SOUTH, WALL, Scene, side_taken

GOAL = (2.0, 5.0, 0.0)
JAM = Grid([[100]], 2.0, (4.0, 1.6, 0.0))


def scene_at_the_aisle(grid=None, **parameters):
    scene = Scene(grid or hall(), **parameters)
    scene.pose = (18.0, 5.0, 1.57)
    return scene


def top_of(plan):
    return round(plan.poses[:, 1].max())


def test_lanes_come_close_open_and_go_under_an_active_goal(tmp_path):
    scene = scene_at_the_aisle()
    assert top_of(scene.go(GOAL)) == 5
    scene.configure(lanes_file=str(save_ring(tmp_path / "ring.geojson")))
    assert top_of(scene.run()) == 7
    scene.configure(closed_lanes=[15])
    assert top_of(scene.run()) == top_of(scene.ask(GOAL).plan) == 12
    scene.configure(closed_lanes=[15, 12])
    assert scene.run() is None
    assert scene.message == "no_path" and "closed: lane 15" in scene.status.explanation
    scene.configure(closed_lanes=[])
    assert top_of(scene.run()) == 7
    scene.configure(lanes_file="")
    assert top_of(scene.run()) == 5


def test_a_lane_that_does_not_fit_is_named_before_any_goal(tmp_path):
    file = str(save_ring(tmp_path / "ring.geojson"))
    scene = scene_at_the_aisle(hall((9, 1.9, 10, 2.1)), lanes_file=file)
    scene.run()
    assert any("does not fit lane 10:" in text for text in scene.out.warnings)


def test_lanes_in_another_frame_give_no_plan(tmp_path):
    scene = scene_at_the_aisle(lanes_file=str(save_ring(tmp_path / "ring.geojson", "site")))
    assert scene.go(GOAL) is None
    assert scene.message == "no_transform" and "'site'" in scene.status.explanation


def test_a_missing_file_or_an_unknown_lane_is_refused(tmp_path):
    file = tmp_path / "ring.geojson"
    with pytest.raises(ValueError, match=r"lanes_file: .*ring\.geojson"):
        Configuration.from_parameters({"lanes_file": str(file)})
    with pytest.raises(ValueError, match="closed_lanes holds 9"):
        Configuration.from_parameters({"lanes_file": str(save_ring(file)), "closed_lanes": [9]})


def test_a_layer_of_cost_counts_while_it_is_named():
    scene = Scene(cost_layers=["traffic"])
    scene.server.set_costs("traffic", "map", JAM)
    scene.set_map(room())
    assert top_of(scene.go()) == 4
    scene.configure(cost_layers=[])
    assert top_of(scene.go()) == 3
    scene.configure(cost_layers=["traffic"])
    assert top_of(scene.run(1.5)) == 4
    scene.server.set_costs("traffic", "nowhere", JAM)
    assert top_of(scene.run()) == 4
    assert any("traffic cannot be laid" in text for text in scene.out.warnings)


def mask(block, value=100):
    return Grid(np.where(room(block, walled=False).data > 0, value, 0), CELL)


def test_masks_of_different_names_all_hold_until_each_is_removed():
    scene = Scene(room(PILLAR))
    scene.server.set_keepout("map", mask(NORTH), "filter")
    assert side_taken(scene.go().poses) == SOUTH
    scene.server.set_keepout("map", mask(SOUTH))
    assert scene.run() is None and "keepout" in scene.status.explanation
    scene.server.set_keepout("map", None, "filter")
    assert side_taken(scene.run().poses) == NORTH


@pytest.mark.parametrize(("value", "passable"), [(99, True), (100, False)])
def test_a_mask_may_have_a_threshold_of_its_own(value, passable):
    scene = Scene(room())
    scene.server.set_keepout("map", mask(WALL, value), "filter", threshold=100)
    plan = scene.go()
    assert plan.cost > 9.5 if passable else plan is None


def test_another_mask_does_not_stand_in_for_one_that_is_awaited():
    scene = Scene(room())
    scene.server.world.awaited_masks["filter"] = lambda: "/filter_mask"
    scene.server.set_keepout("map", mask(NORTH))
    assert scene.go() is None and "/filter_mask" in scene.status.explanation
    scene.server.set_keepout("map", mask(NORTH), "filter")
    assert scene.run()
