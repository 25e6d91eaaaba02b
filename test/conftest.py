"""Fixtures that every test can use. ROS is imported only by the tests that ask for it."""

import re

import pytest

USES_SHAPELY = re.compile(r"^(import|from) .*\b(shapely|outlines)\b", re.MULTILINE)
USE_THE_MESH = {"mesh", "layout", "test_site_commands", "test_site_page", "test_compile_command"}


@pytest.fixture
def domain():
    """A private ROS domain on loopback. Its nodes end with the test, and print their logs."""
    from harness.ros import Domain

    with Domain() as domain:
        yield domain
        domain.print_logs()


@pytest.fixture
def probe(domain):
    """A node in the test's own process, in `domain`."""
    return domain.probe()


def pytest_addoption(parser):
    description = "drive the scenes of test/scenes through the real nodes, in real time"
    parser.addoption("--through-nodes", action="store_true", help=description)


def pytest_collection_modifyitems(items):
    for item in items:
        if "domain" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_collectstart(collector):
    """Under colcon the mesh's libraries may be missing, and Humble has shapely 1.8."""
    if not isinstance(collector, pytest.Module):
        return
    # Humble's pytest 6 has no `collector.path`.
    path, collect = collector.config.rootpath / collector.nodeid, collector.collect
    needs = [("shapely", "2")] if USES_SHAPELY.search(path.read_text()) else []
    needs += [("pythoncdt", None)] if USE_THE_MESH & {path.stem, path.parent.name} else []
    collector.collect = lambda: all(pytest.importorskip(*each) for each in needs) and collect()
