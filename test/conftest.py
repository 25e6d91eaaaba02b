"""Fixtures that every test can use. ROS is imported only by the tests that ask for it."""

import pytest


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
