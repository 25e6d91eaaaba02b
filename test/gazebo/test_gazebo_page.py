"""`astar-planner demo --web --gazebo` in a browser."""

from support.browser import Tab, chromium, running_demo


def test_the_page_drops_a_box_in_gazebo_and_drives_and_stops_its_robot():
    with chromium() as browser, running_demo("--gazebo") as (_, url):
        tab = Tab(browser, url)
        tab.page.get_by_label("Drop or remove a box").check()
        tab.press(1.0, 1.5)
        tab.expect("Box dropped")
        box = tab.pixel_at(1.0, 1.5)
        tab.wait_for_robot(lambda *_: abs(tab.pixels_of("scan", 1) - box).max(axis=1).min() < 12)
        tab.page.get_by_label("Send a goal").check()
        tab.drive_and_stop()
        tab.expect("Contacts: none")
