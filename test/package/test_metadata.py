"""What is stated in two places agrees."""

import re
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]


def test_the_version_is_the_same_everywhere():
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_manuals_pip_line_asks_for_the_numba_of_setup_py():
    (numba,) = re.findall(r'"(numba[<>!=].*)"', (ROOT / "setup.py").read_text())
    assert f"pip install '{numba}'" in (ROOT / "docs/install.md").read_text()
