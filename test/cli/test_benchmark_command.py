"""The benchmark and its maps keep working. Its figures are not judged here."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from astar_planner import Planner
from benchmarks.generated_maps import KINDS, generate
from benchmarks.workload import make_case
from harness import reference

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", KINDS)
def test_generated_maps_follow_their_seed_and_give_clear_paths(kind):
    grid, same, other = (generate(kind, 500, 400, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(grid.data, same.data)
    assert not np.array_equal(grid.data, other.data)
    planner, walls = Planner(grid), reference.Walls(grid)
    for ends in make_case(kind, grid, pairs=10).ends:
        assert walls.clearance(planner.plan(*ends).poses) >= 0.22 - 1e-9


def test_the_library_sections_write_their_tables_and_chart(tmp_path):
    for peer in ("edt", "matplotlib", "pyastar2d", "w9_pathfinding"):
        pytest.importorskip(peer)
    options = "--only 0.2M --pairs 3 --sections plan headings first-path update easy-trips baseline"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "benchmarks",
            *options.split(),
            "--baseline",
            ROOT,
            "--output",
            tmp_path,
        ],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
        timeout=600,
    )
    rows = (tmp_path / "results.md").read_text().splitlines()
    assert sum("astar_planner" in row and "| 3 of 3 |" in row for row in rows) == 2
    assert sum("| turns on the spot |" in row for row in rows) == 1
    assert sum("| Plan, no tables |" in row for row in rows) == 2  # with a maze
    assert (tmp_path / "chart.png").stat().st_size > 0
