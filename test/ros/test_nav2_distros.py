"""The adapter with the fields of Nav2's other releases, which `make setup` generates."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("distro", ["humble", "jazzy", "lyrical"])
def test_the_actions_and_services_work_with_the_fields_of(distro):
    prefix = Path(sys.prefix, "nav2", distro)
    if not prefix.exists():
        pytest.skip(f"{distro}'s nav2_msgs is not generated beside this environment")
    (packages,) = prefix.glob("lib/python*/site-packages")
    env = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(packages), os.environ.get("PYTHONPATH", ".")]),
        "LD_LIBRARY_PATH": f"{prefix}/lib:{os.environ['LD_LIBRARY_PATH']}",
    }
    where = [sys.executable, "-c", "import nav2_msgs; print(nav2_msgs.__file__)"]
    assert subprocess.check_output(where, env=env, text=True).startswith(str(prefix))

    tests = [
        Path(__file__).with_name(f"test_nav2_{name}.py")
        for name in ("actions", "services", "files")
    ]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        "not depot and (not nav2_files or each_id)",
        *tests,
    ]
    subprocess.run(command, env=env, check=True)
