"""Writes the tables of docs/nav2-parameters.md from the table of Nav2's keys. Run `make docs`."""

from pathlib import Path

from astar_planner.ros.nav2.keys import PARTS
from astar_planner.ros.nav2.speed_sections import CONTROLLER_KEYS, SMOOTHER_KEYS

PAGE_FILE = Path(__file__).parents[1] / "docs/nav2-parameters.md"
FIRST_HEADING = "## The robot's limits\n"
LIMITS = (
    "Each limit is the lower of the velocity smoother's and the controller's. Of several "
    "controllers,\nthe highest speed and the lowest acceleration count, as those give the longest "
    "stopping distance."
)


def page_text():
    """The page's own introduction, and then every table afresh."""
    text = PAGE_FILE.read_text().partition(FIRST_HEADING)[0] + FIRST_HEADING
    text += f"\n{LIMITS}\n\n| Setting | From `velocity_smoother` | From `controller_server` |\n"
    text += "|---|---|---|\n"
    for setting, keys in CONTROLLER_KEYS.items():
        smoother = " ".join(key for key, _ in SMOOTHER_KEYS[setting])
        text += f"| `{setting}` | {_code(smoother)} | {_code(keys)} |\n"
    for name, part in PARTS.items():
        text += f"\n## {name}\n"
        if part.refused:
            text += f"\n**Stops configuring.** This planner cannot provide it, {part.refused}.\n"
            continue
        if part.inherits:
            parent = f"[{part.inherits}](#{part.inherits.lower().replace(' ', '-')})"
            text += f"\nIt has all the keys under {parent}.\n"
        rows = [
            f"| `{key}` | {_default(default)} | {meaning} |\n"
            for key, (default, meaning) in part.followed.items()
        ] + [f"| {_code(keys)} | not taken | {why} |\n" for why, keys in part.left.items()]
        if rows:
            text += "\n| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)
    return text


def _code(names):
    return ", ".join(f"`{name}`" for name in names.split())


def _default(value):
    if value in (None, "", []):
        return "none"
    if isinstance(value, list):
        return _code(" ".join(value))
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


if __name__ == "__main__":
    PAGE_FILE.write_text(page_text())
