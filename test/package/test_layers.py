"""Imports run one way, the core needs no ROS, and package.xml names what the code imports."""

import ast
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src/astar_planner"
# From the bottom up. The modules beside these packages, such as settings, are below them all.
HEIGHTS = {
    "base": 0,
    "graphs": 1,
    "maps": 1,
    "mesh": 1.5,
    "planning": 2,
    "sensing": 2,
    "control": 2,
    "layout": 3,
    "navigation": 3,
    "traffic": 4,
    "plotting": 5,
    "records": 5,
    "ros": 5,
    "demo": 6,
    "replay": 6,
    "cli": 7,
}
CORE = ("base", "graphs", "maps", "planning", "sensing", "control", "navigation", "traffic")
ROSDEP_KEYS = {
    "llvmlite": "python3-numba",  # numba's own back end
    "numba": "python3-numba",
    "numpy": "python3-numpy",
    "PIL": "python3-pil",
    "yaml": "python3-yaml",
    "matplotlib": "python3-matplotlib",
}
CORE_LIBRARIES = set(ROSDEP_KEYS) - {"matplotlib"}
MESH_LIBRARIES = {"contourpy", "pythoncdt", "shapely"}
OPTIONAL = MESH_LIBRARIES | {"bond", "pymetis", "rosbags", "google", "gz", "map_msgs", "nav2_msgs"}
MODULES = sorted(set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"})


def layer_of(path):
    return path.relative_to(SOURCE).parts[0]


def imports_in(path):
    """Each imported name, split at its dots, including those inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def libraries_in(paths):
    roots = {name[0] for path in paths for name in imports_in(path)}
    return roots - sys.stdlib_module_names - {"astar_planner"}


def test_no_module_imports_from_a_higher_layer():
    upward = [
        (str(path.relative_to(SOURCE)), ".".join(name))
        for path in MODULES
        for name in imports_in(path)
        if name[0] == "astar_planner" and HEIGHTS.get(name[1], 0) > HEIGHTS.get(layer_of(path), 0)
    ]
    assert upward == []


def test_benchmarks_and_tools_import_nothing_from_the_tests():
    paths = [
        path for name in ("benchmarks", "harness", "tools") for path in ROOT.glob(f"{name}/*.py")
    ]
    assert {"support", "test"} & libraries_in(paths) == set()


def test_layers_side_by_side_know_nothing_of_each_other():
    pairs = [("graphs", "maps"), ("planning", "sensing"), ("plotting", "ros")]
    for one, other in pairs + [pair[::-1] for pair in pairs]:
        names = [name for path in MODULES if layer_of(path) == one for name in imports_in(path)]
        assert ["astar_planner", other] not in [name[:2] for name in names]


def test_every_package_is_a_known_layer():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(HEIGHTS)


def test_the_core_imports_only_its_few_libraries():
    core = [path for path in MODULES if HEIGHTS.get(layer_of(path), 0) < HEIGHTS["ros"]]
    assert libraries_in(core) <= CORE_LIBRARIES | MESH_LIBRARIES | {"pymetis"}


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (
            [
                ".".join(p.relative_to(SOURCE).with_suffix("").parts)
                for p in MODULES
                if layer_of(p) in CORE
            ],
            {"rclpy", *MESH_LIBRARIES},
        ),
        (["cli.main"], {"rclpy", "numba", "matplotlib"}),
    ],
    ids=["core", "command line"],
)
def test_importing_loads_nothing_more(modules, unwanted):
    imports = "".join(f"import astar_planner.{module}; " for module in modules)
    program = f"{imports}import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert unwanted & set(loaded) == set()


def test_package_xml_names_every_library_that_is_not_optional():
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    needed = {ROSDEP_KEYS.get(name, name) for name in libraries_in(MODULES) - OPTIONAL}
    assert needed - declared == set()
