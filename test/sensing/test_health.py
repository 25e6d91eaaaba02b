"""What is no fault of a sensor, what is, and which sources the robot can do without."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box
from astar_planner.sensing import beams as beams_module
from astar_planner.sensing import evidence, looks, marks, range_image, tolerances, walls
from astar_planner.sensing.cloud import Cloud
from astar_planner.sensing.from_ros import cloud_from
from harness.rooms import room
from support.planner_scenes import Scene, at, scan_of
from support.scans import Watch, beams, repeat, standing

CAMERA = {"observation_sources": "camera", "camera.data_type": "PointCloud2"}


def failure(scene):
    return getattr(scene.ask((5, 3)).error, "reason", None)


@pytest.mark.parametrize("code", [0.053, 0.0, math.nan, math.inf, 5.2])
def test_a_lidar_that_finds_nothing_in_a_hall_is_well(code):
    lidar = Lidar(range_min=0.06, range_max=5.0, open_reading=code)
    watch = Watch(room(size=(21, 13)), (4.0, 6.5, 0.0), lidar)
    watch.run(6, speed=1.0)
    assert not watch.is_blind
    watch.driver.robot.pose = (20.0, 6.5, 0.0)
    lidar.health = "blind"
    watch.run(2.5)
    assert watch.is_blind


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (math.nan, np.linspace(0.02, 0.04, 360)),
        (math.inf, beams(0.03)),
        (math.inf, beams(math.nan)),
    ],
    ids=["short ranges that vary", "one short range in place of inf", "NaN in place of inf"],
)
def test_a_lidar_that_is_covered_on_open_floor_is_blind(before, after):
    scene = standing()
    repeat(scene, 0.5, beams(before))
    repeat(scene, 2.5, after)
    assert failure(scene) == "no_scan"


@pytest.mark.parametrize("mapped", [True, False])
def test_a_camera_may_be_blind_while_it_faces_something_too_near(mapped):
    grid = room((4, 0, 6, 6)) if mapped else room()
    camera = DepthCamera(position=(0.2, 0.0, 0.5), range_min=0.3, field_of_view=1.0)
    watch = Watch(grid, (2.7, 3.0, 0.0), camera, *[Box(5.0, 3.0, 2.0, 2.0)] * (not mapped))
    watch.run(2, speed=0.5)
    watch.run(3)
    assert not watch.is_blind
    camera.health = "blind"
    watch.run(3, turn_rate=1.0)
    watch.run(2.5)
    assert watch.is_blind


@pytest.mark.parametrize(
    ("x", "value", "reason"),
    [(1, math.inf, None), (8, math.inf, "no_scan"), (1, -math.inf, "no_scan")],
)
def test_a_cloud_of_infinities_is_open_space_unless_a_wall_is_near(x, value, reason):
    scene = Scene(room(), **CAMERA)
    scene.pose = (x, 3.0, 0.0)
    cloud = Cloud("base_link", 0.0, *np.full((3, 4, 4), value))
    scene.run(2.5, lambda: scene.feed(cloud, "camera"))
    assert failure(scene) == reason


@pytest.mark.parametrize(("row_step", "padding"), [(72, 0), (0, 0), (3, 0), (40, 4)])
def test_a_row_step_matters_only_if_there_is_padding(row_step, padding):
    points = np.arange(18, dtype="<f4").reshape(2, 3, 3)
    fields = [SimpleNamespace(name=n, offset=4 * i, datatype=7) for i, n in enumerate("xyz")]
    data = b"".join(row.tobytes() + bytes(padding) for row in points)
    layout = {"height": 2, "width": 3, "point_step": 12, "row_step": row_step}
    message = SimpleNamespace(**layout, fields=fields, data=data, is_bigendian=False)
    assert np.array_equal(cloud_from("camera", 0.0, message).z, points[..., 2])


@pytest.mark.parametrize("piled_up_in", ["the planner", "the middleware"])
def test_scans_that_pile_up_at_the_start_raise_no_warning(piled_up_in):
    scene, late = Scene(room(walled=False)), []
    for _ in range(50):
        scene.now += 0.1
        scene.localisation.add_transform("base_link", at(1, 3, stamp=scene.now))
        late.append(scan_of(beams(d0=1.0), stamp=scene.now))
        if piled_up_in == "the planner":
            scene.server.observe("scan", late.pop())
    for scan in late:
        scene.feed(scan)
    assert failure(scene) is None and len(scene.marks) == 1 and not scene.out.warnings


def with_an_optional_camera(**parameters):
    sources = {"observation_sources": "scan camera", "camera.optional": True}
    scene = standing(**sources, **parameters)
    repeat(scene, 3, beams())
    return scene


def test_an_optional_source_is_named_and_done_without_until_it_is_advertised():
    scene = with_an_optional_camera()
    assert failure(scene) is None and "without sensor 'camera'" in scene.out.values["warning"]
    scene.server.world.sensors.expect("camera")
    repeat(scene, 1, beams())
    assert failure(scene) is None and not scene.out.values["warning"]
    repeat(scene, 2, beams())
    assert failure(scene) == "no_scan"


def test_an_optional_source_is_needed_once_it_has_been_heard():
    scene = with_an_optional_camera()
    scene.feed(scan_of(beams()), "camera")
    assert failure(scene) is None
    repeat(scene, 3, beams())
    assert failure(scene) == "no_scan"


def test_an_optional_source_is_needed_if_no_other_marks():
    assert failure(with_an_optional_camera(**{"scan.marking": False})) == "no_scan"


def test_a_source_may_have_a_timeout_of_its_own():
    scene = standing(**{"scan.timeout": 0.5})
    repeat(scene, 0.2, beams())
    scene.run(0.6)
    assert "raise scan.timeout" in scene.ask((5, 3)).error.message


@pytest.mark.parametrize("sensor", [Lidar(open_reading=0.0, range_max=3.0), DepthCamera()])
def test_no_kernel_is_compiled_after_the_warm_up(sensor):
    watch = Watch(room(), (1.0, 3.0, 0.0), sensor, Box(2.5, 3.0), Box(4.0, 4.0))
    modules = (beams_module, evidence, marks, looks, range_image, tolerances, walls)
    kernels = [each for m in modules for each in vars(m).values() if hasattr(each, "signatures")]
    before = [len(each.signatures) for each in kernels]
    watch.run(1, speed=0.2, turn_rate=0.1)
    watch.world.boxes.clear()
    watch.run(1)
    assert [len(each.signatures) for each in kernels] == before and any(before)
