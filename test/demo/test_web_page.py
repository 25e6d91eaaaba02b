"""`astar-planner demo --web` in headless Chromium, with real clicks."""

import io
import math
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageColor

from astar_planner.cli.drawing import OBSTACLE_COLOUR, PATH_COLOUR

pytest.importorskip("viser")
playwright = pytest.importorskip("playwright.sync_api")

PATIENCE = 120_000  # ms
CHROMIUM_FLAGS = [
    "--enable-unsafe-swiftshader",  # WebGL with no graphics card
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
OUTER_WALLS = np.array([(-2.0, 6.5), (18.0, -6.0)])  # the office's top left and bottom right


@pytest.fixture
def page(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    command = [sys.executable, "-m", "astar_planner.cli.main", "demo", "--web", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(line.split()[1] for line in demo.stdout if line.startswith("Open "))
            assert url.startswith("http://127.0.0.1:")
            with playwright.sync_playwright() as driver:
                browser = driver.chromium.launch(
                    executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
                )
                page = browser.new_page(viewport={"width": 1100, "height": 620})
                page.set_default_timeout(PATIENCE)
                page.goto(url)
                # A notice about software rendering would cover a corner of the map.
                page.add_style_tag(content="[role=alert] { display: none !important }")
                yield page
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0


def pixels_of(page, colour, least):
    """Column and row of the pixels of one colour, left of the panel, once there are enough."""
    for _ in range(60):
        scene = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))[:, :770]
        found = np.argwhere(np.abs(scene - np.array(ImageColor.getrgb(colour))).max(axis=2) < 12)
        if len(found) >= least:
            return found[:, ::-1]
        page.wait_for_timeout(500)
    pytest.fail(f"nothing on the page has the colour {colour}")


def expect_field(page, label, pattern):
    field = page.get_by_role("textbox").nth(["Status", "Robot", "Boxes"].index(label))
    playwright.expect(field).to_have_value(re.compile(pattern), timeout=PATIENCE)
    return field.input_value()


def choose(page, tool):
    page.get_by_role("combobox", name="A click").click()
    page.get_by_role("option", name=tool).click()


def test_clicks_drop_a_box_send_a_goal_past_it_and_remove_it(page, tmp_path):
    expect_field(page, "Status", "idle: waiting for a goal")
    walls = pixels_of(page, OBSTACLE_COLOUR, 5000)

    def click(*place):
        """Finds the place from the picture alone, so a flipped or shifted map would show."""
        share = (place - OUTER_WALLS[0]) / (OUTER_WALLS[1] - OUTER_WALLS[0])
        page.mouse.click(*(walls.min(axis=0) + share * np.ptp(walls, axis=0)))

    choose(page, "drops or removes a box")
    click(1.5, 0.5)
    expect_field(page, "Boxes", "1")

    choose(page, "sends a goal")
    click(3.0, 2.2)
    expect_field(page, "Status", r"ok: [\d.]+ m")
    pixels_of(page, PATH_COLOUR, 50)
    page.screenshot(path=tmp_path / "driving.png")
    expect_field(page, "Status", "arrived")
    position = map(float, re.findall(r"-?[\d.]+", expect_field(page, "Robot", "x")))
    assert math.dist(position, (3.0, 2.2)) < 0.5

    choose(page, "drops or removes a box")
    click(1.5, 0.5)
    expect_field(page, "Boxes", "0")
    choose(page, "sends a goal")
    click(5.2, 3.7)  # the middle of a desk
    expect_field(page, "Status", "goal_blocked")
