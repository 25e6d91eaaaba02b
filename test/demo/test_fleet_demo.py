"""`astar-planner demo --robots N`: the tour, and the page."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from astar_planner.cli.main import main

pytestmark = pytest.mark.slow


def test_a_fleet_tours_a_hall_with_the_real_nodes(tmp_path):
    Image.fromarray(np.pad(np.full((80, 140), 255, np.uint8), 1)).save(tmp_path / "hall.png")
    keys = "resolution: 0.05", "origin: [0, 0, 0]", "occupied_thresh: 0.65", "free_thresh: 0.196"
    (tmp_path / "hall.yaml").write_text("\n".join(["image: hall.png", "negate: 0", *keys]))
    demo = [sys.executable, "-m", "astar_planner.cli.main", "demo", "--map", "hall.yaml"]
    options = ["--robots", "4", "--goals", "1"]
    run = subprocess.run([*demo, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Reached 1 of 1 goals" in run.stdout and "Meanwhile robot2 reached" in run.stdout


def test_the_page_draws_the_other_robots_and_drives_its_own():
    from support.browser import Tab, chromium, running_demo

    with chromium() as browser, running_demo("--robots", "2") as (_, url):
        tab = Tab(browser, url)
        tab.expect("other robots")
        tab.pixels_of("other", 100)
        tab.press(3.0, 2.2)
        tab.expect("m are its own")
        tab.expect("Arrived")
        tab.expect("Contacts: none")


@pytest.mark.parametrize("robots", ["0", "9"])
def test_a_fleet_of_the_wrong_size_is_refused(robots, capsys):
    assert main(["demo", "--robots", robots]) == 2
    assert "--robots must be from 1 to 8" in capsys.readouterr().err
