"""The demo's page, with real clicks and taps."""

import http.client
import math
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
