"""A kernel is loaded from disk only if its file is whole and all its source is unchanged."""

import os
import subprocess
import sys

import pytest

FILES = {
    "numbers_used.py": "SCALE = 10\n",
    "pairs.py": "from collections import namedtuple\nPair = namedtuple('Pair', 'a b')\n",
    "unrelated.py": "from astar_planner.base.jit import helper\n@helper\ndef other(): return 1\n",
    "helpers.py": """
from astar_planner.base.jit import helper
from numbers_used import SCALE
@helper
def scaled(x): return SCALE * x
""",
    "main.py": """
from astar_planner.base.jit import kernel
from helpers import scaled
from pairs import Pair
from unrelated import other
@kernel
def total(pair): return scaled(pair.a) + pair.b
print(total(Pair(a=1, b=2)), "loaded" if total.stats.cache_hits else "compiled")
""",
}

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "main.py"]
        return subprocess.check_output(command, env=environment, text=True).strip()

    assert run() == "12 compiled"
    return run


def test_a_damaged_file_is_compiled_again_and_mended(run, tmp_path):
    (file,) = (tmp_path / "cache").glob("*/*")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-100], whole[:1000] + bytes(512) + whole[1512:]):
        file.write_bytes(damaged)
        assert run() == "12 compiled"
    assert run() == "12 loaded"


def test_a_kernel_follows_the_files_that_it_depends_on_and_no_others(run, tmp_path):
    for name, old, new, expected in [
        ("unrelated.py", "1", "2", "12 loaded"),
        ("numbers_used.py", "10", "20", "22 compiled"),
        ("helpers.py", "* x", "+ x", "23 compiled"),
        ("pairs.py", "a b", "b a", "23 compiled"),
    ]:
        (tmp_path / name).write_text(FILES[name].replace(old, new))
        assert run() == expected


@pytest.mark.skipif(os.geteuid() == 0, reason="no folder is read-only for root")
def test_a_folder_that_cannot_be_written_is_still_read(run, tmp_path):
    (folder,) = (tmp_path / "cache").iterdir()
    folder.chmod(0o555)
    assert run() == "12 loaded"
    folder.chmod(0o755)


def test_another_processor_gets_code_of_its_own(run, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert [run(), run()] == ["12 compiled", "12 loaded"]
    monkeypatch.delenv("NUMBA_CPU_NAME")
    assert run() == "12 loaded"
