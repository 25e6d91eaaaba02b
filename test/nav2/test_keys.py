"""The table of Nav2's keys is whole, the manual shows it, and what it promises is read."""

from pathlib import Path

import pytest
import yaml

from astar_planner.ros.nav2.keys import PARTS, Key, keys_of
from astar_planner.ros.nav2.sections import read_sections
from tools import nav2_page

NAMES = yaml.safe_load(Path(__file__).with_name("key_names.yaml").read_text())
PLANNERS = [name for name in NAMES["declared"] if "Planner" in name]
LAYERS = [
    name for name, part in PARTS.items() if name.endswith(("Layer", "Filter")) and not part.refused
]


@pytest.mark.parametrize("origin", NAMES)
def test_the_table_has_every_key(origin):
    missing = [
        (part, name)
        for part, names in NAMES[origin].items()
        for name in names.split()
        if name not in keys_of(part)
    ]
    assert missing == []


def test_the_manual_shows_the_table():
    assert nav2_page.PAGE_FILE.read_text() == nav2_page.page_text(), "run `make docs`"


def followed(part, prefix=""):
    return {prefix + name for name, key in keys_of(part).items() if isinstance(key, Key)}


def read_keys(node, server=(), costmap=()):
    table = read_sections(dict(server), dict(costmap), {}).table
    return {name for each, name in table.uses if each == node}


@pytest.mark.parametrize("kind", PLANNERS)
def test_each_followed_key_of_a_planner_is_read(kind):
    read = read_keys("planner_server", {"GridBased.plugin": f"nav2::{kind}"})
    assert followed("planner_server") | followed(kind, "GridBased.") == read


@pytest.mark.parametrize("kind", LAYERS)
def test_each_followed_key_of_a_layer_and_its_source_is_read(kind):
    costmap = {"plugins": ["it"], "it.plugin": f"nav2::{kind}", "track_unknown_space": True}
    costmap |= {"it.filter_info_topic": "info", "it.observation_sources": "eye"}
    read = read_keys("global_costmap", {}, costmap | {"it.eye.data_type": "PointCloud2"})
    assert followed(kind, "it.") <= read
    if "observation_sources" in keys_of(kind):
        source = "A SpatioTemporalVoxelLayer's source" if "Spatio" in kind else "A source"
        assert followed(source, "it.eye.") <= read


def test_each_followed_key_of_the_costmap_is_read():
    with_a_map = read_keys("global_costmap")
    with_none = read_keys("global_costmap", {}, {"plugins": [""]})
    assert followed("global_costmap") <= with_a_map | with_none
