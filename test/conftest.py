"""Fixtures that every test can use. ROS is imported only by the tests that ask for it."""

import re

import pytest

USES_SHAPELY = re.compile(r"^(import|from) .*\b(shapely|outlines)\b", re.MULTILINE)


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
    """Ubuntu 22.04, and so Humble, has shapely 1.8."""
    if isinstance(collector, pytest.Module) and USES_SHAPELY.search(collector.path.read_text()):
        collect = collector.collect
        collector.collect = lambda: pytest.importorskip("shapely", "2") and collect()
