"""`astar-planner world`. Gazebo itself reads these files in test/gazebo."""

import struct
from xml.etree import ElementTree

import numpy as np
import pytest

from astar_planner import Grid
from astar_planner.cli.main import main
from astar_planner.demo import OFFICE, models, robot, world_file


def numbers(world, path):
    return [float(word) for word in ElementTree.parse(world).findtext(path).split()]


@pytest.mark.parametrize("density", [0.0, 0.1, 0.5, 0.9, 1.0])
def test_blocks_cover_each_solid_cell_once_and_nothing_else(density):
    solid = np.random.default_rng(0).random((23, 31)) < density
    covered = np.zeros(solid.shape, int)
    for left, bottom, right, top in world_file.wall_blocks(solid):
        covered[bottom:top, left:right] += 1
    assert (covered == solid).all()


def test_a_wall_is_one_block_in_the_frame_of_a_turned_map(tmp_path):
    data = np.full((10, 20), -1)
    data[2:5, 4:14] = 100
    world = world_file.write_world(Grid(data, 0.1, (3, 4, 0.5)), (1, 2, 0.25), tmp_path)
    assert numbers(world, ".//model[@name='map']/pose") == [3, 4, 0, 0, 0, 0.5]
    assert numbers(world, ".//model[@name='robot']/pose") == [1, 2, 0, 0, 0, 0.25]

    mesh = (tmp_path / "walls.stl").read_bytes()
    triangles = np.array(list(struct.iter_unpack("<12f2x", mesh[84:]))).reshape(-1, 4, 3)
    normals, corners = triangles[:, 0], triangles[:, 1:]
    assert struct.unpack("<I", mesh[80:84]) == (len(triangles),) == (10,)
    assert corners.min(axis=(0, 1)) == pytest.approx([0.4, 0.2, 0])
    assert corners.max(axis=(0, 1)) == pytest.approx([1.4, 0.5, world_file.WALL_HEIGHT])
    outward = corners.mean(axis=1) - corners.mean(axis=(0, 1))
    assert ((normals * outward).sum(axis=1) > 0).all()


def test_an_empty_map_has_no_mesh(tmp_path):
    world = world_file.write_world(Grid(np.zeros((5, 5)), 1.0), (1, 1, 0), tmp_path)
    assert ElementTree.parse(world).find(".//mesh") is None


def test_too_many_walls_are_refused(tmp_path):
    chequered = np.indices((700, 700)).sum(axis=0) % 2 * 100
    with pytest.raises(ValueError, match="245,000 blocks"):
        world_file.write_world(Grid(chequered, 0.05), (0, 0, 0), tmp_path)
    assert not list(tmp_path.iterdir())


def test_utm_coordinates_are_refused(tmp_path):
    with pytest.raises(ValueError, match="move the map's origin"):
        world_file.write_world(Grid([[0]], 1.0, (5e5, 4e6, 0)), (5e5, 4e6, 0), tmp_path)


def test_gazebos_robot_is_the_built_in_one():
    world = robot.DATA / "world.sdf"
    assert numbers(world, ".//collision[@name='body']//radius") == [models.BODY_RADIUS]
    assert numbers(world, ".//lidar/range/max") == [robot.LIDAR_RANGE]
    assert numbers(world, ".//max_linear_acceleration") == [robot.ACCELERATION]
    assert numbers(world, ".//max_angular_acceleration") == [robot.TURN_ACCELERATION]
    low, high, count = (numbers(world, f".//{n}")[0] for n in ("min_angle", "max_angle", "samples"))
    assert np.linspace(low, high, int(count)) == pytest.approx(robot.BEAM_ANGLES, abs=1e-7)


def test_the_command_prints_its_world_and_starts_the_robot_where_told(tmp_path, capsys):
    folder = tmp_path / "a <new> & odd folder"
    assert main(["world", str(OFFICE), "--output", str(folder), "--start", "9", "0"]) == 0
    assert capsys.readouterr().out == f"{folder / 'world.sdf'}\n"
    assert numbers(folder / "world.sdf", ".//model[@name='robot']/pose")[:2] == [9, 0]


@pytest.mark.parametrize("start", [("2.1", "1.1"), ("500", "0"), ("nan", "0")])
def test_the_command_refuses_a_start_with_no_floor(tmp_path, capsys, start):
    assert main(["world", str(OFFICE), "--output", str(tmp_path), "--start", *start]) == 2
    assert "has no free floor" in capsys.readouterr().err
