"""The examples in docs/library.md run as written, and its limits are the real ones."""

import re
import shlex
from pathlib import Path

import pytest

from astar_planner.cli.main import main
from astar_planner.maps import grid, inflation, map_yaml
from astar_planner.planning.planner import MAX_WAYPOINTS
from astar_planner.settings import MAX_RADIUS

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/library.md").read_text(encoding="utf-8")


def examples(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture(autouse=True)
def scratch_root(tmp_path, monkeypatch):
    (tmp_path / "src").symlink_to(ROOT / "src")
    monkeypatch.chdir(tmp_path)


def test_the_python_examples_run(capsys):
    exec(examples("python"), {})
    length, failure = capsys.readouterr().out.splitlines()
    assert length.endswith("poses")
    assert "leg" in failure


@pytest.mark.parametrize("command", examples("sh").splitlines())
def test_the_commands_run(command):
    pytest.importorskip("matplotlib")
    assert main(shlex.split(command)[1:]) == 0


def test_the_stated_limits_are_the_enforced_ones():
    stated = {
        float(n.replace(",", "")) for n in re.findall(r"\d[\d,.]*", PAGE.split("## Limits")[1])
    }
    assert stated == {
        *(grid.MAX_CELLS, grid.MAX_SIDE, grid.MIN_RESOLUTION, grid.MAX_RESOLUTION, grid.MAX_ORIGIN),
        *(MAX_RADIUS, inflation.MAX_REACH, MAX_WAYPOINTS, map_yaml.MAX_YAML_BYTES / 1024),
    }
