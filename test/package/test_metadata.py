"""What is stated in two places agrees."""

import re
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]


def test_the_version_is_the_same_everywhere():
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_a_missing_numba_prints_the_recipe_that_the_manual_gives():
    runner = (ROOT / "src/astar_planner/ros/runner.py").read_text()
    recipe = re.search(r"  python3 -m venv.*?colcon build.*?\n", runner, re.DOTALL)[0]
    assert re.sub(r"(?m)^  ", "", recipe) in (ROOT / "docs/install.md").read_text()
