"""`astar-planner demo --web` in headless Chromium, used as a person would use it."""

import io
import math
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image, ImageColor

from astar_planner.demo.web import COLOURS

playwright = pytest.importorskip("playwright.sync_api")

PATIENCE = 120_000  # ms
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
OUTER_WALLS = np.array([(-2.0, 6.5), (18.0, -6.0)])  # the office's top left and bottom right


@contextmanager
def chromium():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)


@contextmanager
def running_demo(*options):
    """Yields the demo's process and its page's address. Ctrl-C must end it with code 0."""
    command = [sys.executable, "-m", "astar_planner.cli.main", "demo", "--web", "--port", "0"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield demo, next(line.split()[1] for line in demo.stdout if line.startswith("Open "))
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0


class Tab:
    """The page of a demo in the office."""

    def __init__(self, browser, url, width=1100, height=700, *, touch=False):
        self.page = browser.new_page(viewport={"width": width, "height": height}, has_touch=touch)
        self.page.set_default_timeout(PATIENCE)
        self.page.goto(url)
        self._press = self.page.touchscreen.tap if touch else self.page.mouse.click
        self.walls = self.pixels_of("wall", 1000)

    def pixels_of(self, thing, least):
        """Column and row of the pixels of a thing's colour on the map, once there are enough."""
        view, colour = self.page.get_by_role("img"), np.array(ImageColor.getrgb(COLOURS[thing]))
        for _ in range(200):
            scene = np.asarray(Image.open(io.BytesIO(view.screenshot())).convert("RGB"))
            found = np.argwhere(np.abs(scene - colour).max(axis=2) < 6)
            if len(found) >= least:
                corner = view.bounding_box()
                return found[:, ::-1] + (corner["x"], corner["y"])
            self.page.wait_for_timeout(300)
        pytest.fail(f"the map shows no {thing}")

    def pixel_at(self, *place):
        """Found from the picture alone, so a flipped, cropped or shifted map would show."""
        share = (place - OUTER_WALLS[0]) / (OUTER_WALLS[1] - OUTER_WALLS[0])
        return self.walls.min(axis=0) + share * np.ptp(self.walls, axis=0)

    def press(self, *place):
        self._press(*self.pixel_at(*place))

    def drag(self, start, end, button="left"):
        self.page.mouse.move(*self.pixel_at(*start))
        self.page.mouse.down(button=button)
        self.page.mouse.move(*self.pixel_at(*end), steps=4)
        self.page.mouse.up(button=button)

    def heading(self):
        return float(self.page.locator("#heading").inner_text())

    def watch_status(self):
        """Gives a function that lists each status since, with the robot's pose at its start."""
        self.page.evaluate("""() => {
            const text = (id) => document.getElementById(id).textContent;
            window.said = [];
            new MutationObserver(() => said.push(["status", "position", "heading"].map(text)))
                .observe(document.getElementById("status"), { childList: true });
        }""")
        return lambda: self.page.evaluate("said")

    def expect(self, text):
        playwright.expect(self.page.get_by_text(re.compile(text))).to_be_visible(timeout=PATIENCE)

    def position(self):
        text = self.page.locator("#position").inner_text()
        return [float(number) for number in re.findall(r"-?[\d.]+", text)]

    def wait_for_robot(self, condition):
        """Until `condition(before, now)` holds of two positions, half a second apart."""
        for _ in range(PATIENCE // 500):
            before = self.position()
            self.page.wait_for_timeout(500)
            if condition(before, self.position()):
                return
        pytest.fail(f"the robot is at {self.position()}")

    def drive_and_stop(self):
        self.press(14.0, 0.0)
        self.expect(r"Driving along a path of 1\d\.\d m")
        self.wait_for_robot(lambda before, now: math.dist(before, now) > 0.02)
        self.page.get_by_role("button", name="Stop").click()
        self.expect("Stopped")
        self.wait_for_robot(lambda before, now: math.dist(before, now) < 0.01)
        assert self.position()[0] < 12
