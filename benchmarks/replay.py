"""The speed of `astar-planner replay`, and its memory on short and long bags.

python -m benchmarks.replay [BAG [OPTION ...]]

With no bag, it writes drives of 1 and 16 minutes in each format.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.report import markdown, progress
from harness.bags import write_drive

COMMAND = (sys.executable, "-m", "astar_planner.cli.main", "replay", "--json", "--no-pictures")
MINUTES = (1, 16)


def replay(name, bag, *options):
    progress(f"replay: {name}")
    with subprocess.Popen(
        [*COMMAND, bag, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds, cpu = sum(result["seconds"].values()), usage.ru_utime + usage.ru_stime
    return {
        "Bag": name,
        "Recorded, s": seconds,
        "CPU, s": cpu,
        "Times real time": seconds / cpu,
        "Peak memory, MB": usage.ru_maxrss / 1024,
        "Held up, s": sum(each["seconds"] for each in result["episodes"]),
    }


def to_and_fro(time):
    return 15 - abs(time / 2 % 30 - 15)


def more_tf(bag, time):
    """Wheels at 50 Hz, since an index of the messages would grow with their number."""
    for number in range(5):
        bag.transform("/tf", time + number / 50, "base_link", "wheel")


def generated(folder):
    replay("loading the kernels", write_drive(folder / "first", seconds=1))
    for kind, suffix in (("mcap", ""), ("sqlite", ""), ("ros1", ".bag")):
        for minutes in MINUTES:
            path = folder / f"{kind}_{minutes}{suffix}"
            write_drive(path, kind, seconds=60 * minutes, place=to_and_fro, also=more_tf)
            yield replay(f"{kind}, {minutes} min", path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            [replay(Path(sys.argv[1]).name, *sys.argv[1:])]
            if sys.argv[1:]
            else [*generated(Path(folder))]
        )
    print(markdown("Replay", "Each run's CPU time includes its start.", rows))
