"""map_node in its own process."""

import pytest
from nav_msgs.msg import OccupancyGrid

from harness.ros import LATCHED

MAP_YAML = """\
image: map.pgm
resolution: 0.05
origin: [-1.5, 2.0, 3.141592653589793]
negate: 0
occupied_thresh: 0.65
free_thresh: {free_thresh}
"""


def write_map(folder, free_thresh):
    (folder / "map.pgm").write_bytes(b"P5 3 2 255\n" + bytes([0, 205, 254, 254, 254, 0]))
    (folder / "map.yaml").write_text(MAP_YAML.format(free_thresh=free_thresh))
    return str(folder / "map.yaml")


def test_a_late_subscriber_gets_the_file_bottom_row_first(domain, probe, tmp_path):
    parameters = {"yaml_filename": write_map(tmp_path, 0.25), "frame_id": "site"}
    node = domain.start("map_node", parameters=parameters)
    probe.wait_until(lambda: "published" in node.log, "the map to go out")
    maps = probe.subscribe(OccupancyGrid, "map", LATCHED)
    (message,) = probe.wait_until(lambda: maps, "the map")

    info = message.info
    assert (message.header.frame_id, info.width, info.height) == ("site", 3, 2)
    assert list(message.data) == [0, 0, 100, 100, -1, 0]
    assert info.resolution == pytest.approx(0.05)
    assert (info.origin.position.x, info.origin.position.y) == (-1.5, 2.0)
    assert info.origin.orientation.z == pytest.approx(1.0)
    assert node.stop() == 0


def test_the_loaders_warning_is_logged(domain, probe, tmp_path):
    node = domain.start("map_node", parameters={"yaml_filename": write_map(tmp_path, 0.9)})
    probe.wait_until(lambda: "published" in node.log, "the map to go out")
    assert "[WARN]" in node.log and "free_thresh" in node.log


@pytest.mark.parametrize(
    ("file", "named"), [("", "yaml_filename"), (7, "yaml_filename"), ("gone.yaml", "gone.yaml")]
)
def test_a_bad_file_is_refused_in_one_line(domain, file, named):
    node = domain.start("map_node", parameters={"yaml_filename": file})
    assert node.wait() == 2
    (line,) = (each for each in node.log.splitlines() if "multicast" not in each)  # Cyclone's own
    assert named in line
