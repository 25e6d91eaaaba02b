"""Writes config/planner.yaml, and the tables of docs/parameters.md, from the settings classes.

Run `make docs` after changing a setting. A test fails while either file is out of step.
"""

import re
from dataclasses import fields
from pathlib import Path

from astar_planner.control.pursuit import FollowerSettings, PursuitSettings
from astar_planner.navigation.settings import GoalSettings, TableSettings
from astar_planner.planning.site import SiteSettings
from astar_planner.records.keeper import RecordSettings
from astar_planner.ros.nav2.settings import Nav2Settings
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.settings import Settings
from astar_planner.traffic.settings import TrafficSettings

ROOT = Path(__file__).parents[1]
YAML_FILE = ROOT / "config/planner.yaml"
PAGE_FILE = ROOT / "docs/parameters.md"
SECTIONS = {
    "Map and search": [Settings, TableSettings],
    "Lanes and costs": [SiteSettings],
    "Goals": [GoalSettings],
    "Pose and sensors": [SensingSettings],
    "Records of failures": [RecordSettings],
    "Traffic": [TrafficSettings],
    "Nav2": [Nav2Settings],
    "Follower": [FollowerSettings, PursuitSettings],
}
PAGE_SECTIONS = {**SECTIONS, "Each sensor": [SourceSettings]}
# With no file, the planner assumes a quick robot and the follower drives slowly: both are careful.
CHOSEN = {"max_speed": PursuitSettings().max_speed}
YAML_HEAD = """\
# Every parameter, at its default. /** makes the file work under any namespace.
/**:
  ros__parameters:
"""


def settings_in(section):
    return [
        (each.name, _text(each.default), each.metadata["spec"])
        for group in PAGE_SECTIONS[section]
        for each in fields(group)
    ]


def yaml_text():
    text, written = YAML_HEAD, {}
    for section in SECTIONS:
        text += f"\n    # ---- {section} ----\n"
        for name, default, spec in settings_in(section):
            if name in written:
                assert name in CHOSEN or written[name] == default, f"{name} has two defaults"
                continue
            written[name] = default = CHOSEN.get(name, default)
            unit = f"  # {spec.unit}" if spec.unit else ""
            # ROS cannot type an empty list, and a source that is named must then be heard.
            left_out = "# " if spec.item or name == "observation_sources" else ""
            text += f"    # {spec.description}\n    {left_out}{name}: {default}{unit}\n"
    return text


def page_text():
    """The page as it is, with the table under each section's heading written afresh."""
    page = PAGE_FILE.read_text()
    for section in PAGE_SECTIONS:
        rows = ["| Parameter | Default | Values | Meaning |\n|---|---|---|---|\n"]
        for name, default, spec in settings_in(section):
            value = f"`{default}` {spec.unit}".strip() if default else "none"
            rows.append(f"| `{name}` | {value} | {_values(spec)} | {spec.description} |\n")
        table = re.compile(r"(^\|.*\n)+", re.MULTILINE).search(page, page.index(f"## {section}\n"))
        page = page[: table.start()] + "".join(rows) + page[table.end() :]
    return page


def _text(value):
    if value == "":
        return '""'
    if value == ():
        return "[]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _values(spec):
    if spec.choices:
        return ", ".join(f"`{choice}`" for choice in spec.choices)
    if spec.low is None:
        return ""
    return f"{spec.low:g} or more" if spec.high is None else f"{spec.low:g} to {spec.high:g}"


if __name__ == "__main__":
    YAML_FILE.write_text(yaml_text())
    PAGE_FILE.write_text(page_text())
