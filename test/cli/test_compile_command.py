"""`astar-planner compile` leaves nothing to compile, wherever its code is then read from."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

UNUSED = """
import importlib, pathlib, sys
import astar_planner
from astar_planner.base.jit_cache import KernelCache
from astar_planner.cli.kernels import PARTS

for use in PARTS.values():
    use()
root, unused = pathlib.Path(astar_planner.__file__).parent, set()
for file in root.rglob("*.py"):
    if "base.jit import" in file.read_text():
        name = ".".join(file.relative_to(root.parent).with_suffix("").parts)
        for value in vars(importlib.import_module(name)).values():
            if isinstance(getattr(value, "_cache", None), KernelCache):
                if value.stats.cache_misses or not value.signatures:
                    unused.add(f"{value.__module__}.{value.__name__}")
print(*sorted(unused))
"""

# Some of numba's array functions import it, if it is installed, and it takes 14 MB.
WITHOUT_SCIPY = """
import sys
from astar_planner.cli.kernels import PARTS

for part in ("the grid planner", "landmark tables", "lidars", "depth cameras"):
    PARTS[part]()
assert "scipy.linalg" not in sys.modules
"""
FINE_MAP = """
import numpy as np
from astar_planner import Grid, Planner, Settings
from numba.core import event

with event.install_recorder("numba:compile") as compiled:
    Planner(Grid(np.zeros((300, 300), np.int8), 0.01), Settings(robot_radius=1.0))
assert not compiled.buffer
"""


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "astar_planner.cli.main", "compile", *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_every_kernel_is_in_the_cache_afterwards():
    done = command()
    assert done.returncode == 0, done.stderr
    assert "1 of " in done.stderr and "the grid planner" in done.stderr
    assert subprocess.check_output([sys.executable, "-c", UNUSED], text=True).split() == []
    subprocess.run([sys.executable, "-c", WITHOUT_SCIPY], check=True)
    subprocess.run([sys.executable, "-c", FINE_MAP], check=True)


def test_no_jobs_is_refused():
    done = command("--jobs", "0")
    assert done.returncode == 2 and "--jobs must be at least 1" in done.stderr
