"""The parameters' page and files say what the settings classes say."""

from dataclasses import asdict, fields
from xml.etree import ElementTree

import pytest
import yaml

from astar_planner import Settings
from tools import parameter_pages as pages


def parameters_in(name):
    return yaml.safe_load((pages.ROOT / "config" / name).read_text())["/**"]["ros__parameters"]


def test_the_files_are_in_step_with_the_settings():
    assert pages.YAML_FILE.read_text() == pages.yaml_text(), "run `make docs`"
    assert pages.PAGE_FILE.read_text() == pages.page_text(), "run `make docs`"


def test_planner_yaml_reads_back_as_the_defaults():
    given = parameters_in("planner.yaml")
    for groups in pages.SECTIONS.values():
        for group in groups:
            names = {each.name for each in fields(group)} & set(given)
            assert group(**{name: given[name] for name in names}) == group(
                **{name: pages.CHOSEN[name] for name in names & set(pages.CHOSEN)}
            )


@pytest.mark.parametrize("name", ["slam.yaml", "nav2.yaml"])
def test_the_other_files_give_valid_parameters_and_allow_unknown_cells(name):
    given = parameters_in(name)
    assert set(given) <= set(parameters_in("planner.yaml"))
    settings = Settings(**{key: given[key] for key in asdict(Settings()) if key in given})
    assert settings.allow_unknown


@pytest.mark.parametrize(("launch", "page"), [("planner", "parameters"), ("nav2", "nav2")])
def test_every_launch_argument_is_documented(launch, page):
    text = (pages.ROOT / f"docs/{page}.md").read_text()
    arguments = ElementTree.parse(pages.ROOT / f"launch/{launch}.launch.xml").findall("arg")
    assert arguments
    assert [each.get("name") for each in arguments if f"`{each.get('name')}`" not in text] == []
