"""The examples in docs/site.md, mesh.md and many-goals.md run as written."""

import re
import shlex
from pathlib import Path

import pytest

from astar_planner.cli.main import main

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_the_pages_run_as_written(tmp_path, monkeypatch):
    for folder in ("src", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    names = "site", "mesh", "many-goals"
    pages = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in names)
    commands = re.findall(r"^astar-planner (.*)", pages, re.MULTILINE)
    assert [main(shlex.split(each)) for each in commands] == [0, 1, 0, 0, 0, 0, 0]
    for example in re.findall(r"```python\n(.*?)```", pages, re.DOTALL):
        exec(example, {})
