"""The demo's page, with real clicks and taps."""

import http.client
import math
import re
import signal

import numpy as np
import pytest

from astar_planner.demo.web_server import WebServer
from support.browser import Tab, chromium, playwright, running_demo

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url():
    with running_demo() as (_, url):
        assert url.startswith("http://127.0.0.1:")
        yield url


def test_clicks_drop_a_box_send_a_goal_past_it_and_remove_it(browser, url):
    tab, other = Tab(browser, url), Tab(browser, url)
    assert tab.page.title() == "astar_planner demo"
    tab.page.get_by_label("Drop or remove a box").check()
    tab.press(5.2, 3.7)  # the middle of a desk
    tab.expect("not open floor")
    tab.press(*tab.position())
    tab.expect("too near the robot")
    tab.press(-3.5, 0.0)
    tab.expect("off the map")
    tab.page.mouse.dblclick(*tab.pixel_at(1.5, 0.5))
    tab.expect("Box dropped")
    assert math.dist(tab.pixels_of("box", 100).mean(axis=0), tab.pixel_at(1.5, 0.5)) < 8

    other.press(3.0, 2.2)  # this tab still sends goals
    other.pixels_of("path", 50)
    other.expect("Arrived")
    assert math.dist(other.position(), (3.0, 2.2)) < 0.5
    other.expect("Contacts: none")
    other.press(5.2, 3.7)
    other.expect("does not fit there")
    header = other.page.get_by_role("banner")
    playwright.expect(header).to_have_css("background-color", "rgb(179, 32, 46)")

    tab.press(1.5, 0.5)
    tab.expect("Box removed. The planner avoids its place until")
    playwright.expect(tab.page.locator("#boxes > *")).to_have_count(0)


def test_a_drag_aims_the_goal_and_arrived_comes_only_at_rest(browser, url):
    tab = Tab(browser, url)
    said = tab.watch_status()
    tab.drag((7.0, -0.2), (6.0, -0.2))
    tab.expect("Nearly there")
    tab.expect("Arrived")
    tab.page.wait_for_timeout(500)
    assert math.dist(tab.position(), (7.0, -0.2)) < 0.3 and abs(tab.heading()) > 170
    arrivals = [each[1:] for each in said() if each[0] == "Arrived."]
    assert len(arrivals) == 1 and float(arrivals[0][1]) == pytest.approx(tab.heading(), abs=1)
    lengths = [float(each) for each in re.findall(r"path of ([\d.]+) m", str(said()))]
    assert len(set(lengths)) > 10 and lengths[-1] < 1 < 3 < lengths[0]


def test_a_goal_off_the_floor_is_called_what_it_is(browser, url):
    tab = Tab(browser, url)
    tab.press(-1.0, -5.0)
    tab.expect("That goal is outside the mapped floor")
    tab.press(6.5, 1.08)  # the corridor's wall
    tab.expect("The goal is in a wall or furniture, so it was moved by 0")
    tab.expect(r"The goal is in a wall or furniture. The robot stopped 0\.\d+ m from it")
    assert abs(math.remainder(tab.heading(), 90)) < 8  # a plain click parks square to the map
    tab.page.get_by_label("Drop or remove a box").check()
    tab.press(9.0, -0.5)
    tab.expect("Box dropped")
    tab.page.get_by_label("Send a goal").check()
    tab.page.wait_for_timeout(500)
    tab.press(9.0, -0.5)
    tab.expect("The goal is under a box")


def test_at_a_shut_door_the_robot_waits_and_then_says_that_it_gave_up(browser):
    with running_demo() as (_, url):
        tab = Tab(browser, url)
        tab.page.get_by_label("Drop or remove a box").check()
        tab.press(1.05, 3.4)  # the only door of the room in the top left corner
        tab.expect("Box dropped")
        tab.page.get_by_label("Send a goal").check()
        said = tab.watch_status()
        tab.press(0.5, 5.0)
        tab.expect("The robot waits. Remove a box")
        tab.expect("given up: send it a new goal")
        texts = [each[0] for each in said()]
        waiting = texts[next(n for n, text in enumerate(texts) if "waits" in text) :]
        assert len(waiting) == 2 and "Remove" not in waiting[-1], texts


def test_the_page_outlives_failed_requests_and_a_stop_gets_through(browser, url):
    tab = Tab(browser, url)
    tab.press(0.0, 0.0)
    tab.expect("Driving")
    tab.page.route("**/*", lambda route: route.abort())
    tab.page.get_by_role("button", name="Stop").click()
    tab.expect("or does not answer. Trying again")
    playwright.expect(tab.page.get_by_role("button", name="Stop")).to_be_enabled()
    tab.page.unroute("**/*")
    tab.expect("Stopped")


def test_a_pinch_zooms_and_a_drag_with_the_right_button_moves_the_map(browser, url):
    tab, orders = Tab(browser, url, 390, 720, touch=True), []
    tab.page.on("request", lambda request: request.method == "POST" and orders.append(request))

    def view():
        return [float(each) for each in tab.page.locator("#view").get_attribute("viewBox").split()]

    before, touch = view(), tab.page.context.new_cdp_session(tab.page)
    for kind, spread in (("Start", 40), ("Move", 60), ("Move", 80), ("End", 0)):
        fingers = [{"x": 195 + side * spread, "y": 380} for side in (-1, 1) if spread]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    assert view()[2] == pytest.approx(before[2] / 2, rel=0.01)
    tab.page.get_by_role("button", name="Fit").click()
    tab.drag((5.0, 0.0), (8.0, 0.0), "right")
    assert view()[0] == pytest.approx(before[0] - 3, abs=0.2) and not orders


@pytest.mark.parametrize(("width", "height"), [(390, 720), (960, 1000), (720, 390)])
def test_the_whole_map_and_the_stop_button_fit_the_window(browser, url, width, height):
    tab = Tab(browser, url, width, height)
    across, down = np.ptp(tab.walls, axis=0)
    assert across / down == pytest.approx(20 / 12.5, rel=0.03)
    tab.pixels_of("robot", 20)
    playwright.expect(tab.page.get_by_role("button", name="Stop")).to_be_in_viewport(ratio=1)
    playwright.expect(tab.page.get_by_role("list", name="Legend")).to_be_in_viewport(ratio=1)


def test_on_a_phone_a_tap_sends_the_robot_and_stop_stops_it_and_the_end_shows(browser):
    with running_demo() as (demo, url):
        tab = Tab(browser, url, 390, 720, touch=True)
        tab.drive_and_stop()
        demo.send_signal(signal.SIGINT)
        tab.expect("The demo has ended")
        demo.wait(60)


@pytest.mark.parametrize(
    ("headers", "body", "code"),
    [
        ({"Content-Type": "text/plain"}, '{"action": "stop", "x": 0, "y": 0}', 403),
        ({"Host": "elsewhere.test"}, '{"action": "stop", "x": 0, "y": 0}', 403),
        ({}, '{"action": "goal", "x": NaN, "y": 0}', 400),
        ({}, '{"action": "fly", "x": 0, "y": 0}', 400),
        ({}, '{"action": "goal", "x": 0, "y": 0, "yaw": Infinity}', 400),
        ({}, "[]", 400),
    ],
)
def test_an_order_that_the_page_would_not_send_is_refused(url, headers, body, code):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", "/order", body, {"Content-Type": "application/json", **headers})
    assert connection.getresponse().status == code


def test_a_port_in_use_gives_way_to_a_later_one():
    with WebServer(0) as first, WebServer.on_free_port(first.server_port) as second:
        assert second.server_port > first.server_port
