"""A private ROS network for a demo: its processes, and one node that talks to them."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

# Away from the low numbers that robots use; higher ones can collide with Linux's ephemeral ports.
DOMAIN_IDS = range(30, 100)
START_TIMEOUT = 180.0  # s: enough for the planner's first compile on a slow, busy machine
# Each of these can name peers or interfaces of its own.
OTHER_MACHINES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
)


def keep_ros_on_this_machine() -> None:
    """For this process and its children. Call it before `rclpy.init`."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    # Humble, which lacks this module, knows only the older variable. Later releases warn of that.
    if not find_spec("rclpy.event_handler"):
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for variable in OTHER_MACHINES:
        os.environ.pop(variable, None)


class Network(ExitStack):
    """Leaving it ends every process that it started.

    A demo must never drive a real robot. So its traffic stays on this machine, in a domain other
    than the user's, and even /clock and /tf are moved into a namespace that nobody else has.
    """

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="astar_planner_")))
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

        name = f"demo_{uuid4().hex[:8]}"
        domain = random.choice([n for n in DOMAIN_IDS if str(n) != os.getenv("ROS_DOMAIN_ID")])
        # DDS and Gazebo's transport take these from the environment alone, in this process too.
        keep_ros_on_this_machine()
        os.environ.update(GZ_IP="127.0.0.1", GZ_PARTITION=name)
        os.environ.pop("GZ_RELAY", None)
        self._env = {**os.environ, "ROS_DOMAIN_ID": str(domain), "ROS_LOG_DIR": str(self.folder)}
        self._namespace = f"/{name}"

        context = rclpy.Context()
        rclpy.init(
            args=[*self._ros_args(), "--disable-external-lib-logs"],
            context=context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.callback(context.try_shutdown)
        self.node = rclpy.create_node("demo", context=context, start_parameter_services=False)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.callback(self._executor.shutdown)

    def start(self, name: str, command: Sequence[str], env: Mapping[str, str] = {}) -> None:
        """Run a program until the network closes. If it ends sooner, waiting raises an error."""
        with self._log_file(name).open("w") as log:
            process = subprocess.Popen(
                command, env={**self._env, **env}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._processes[name] = process
        self.callback(_end, process)

    def start_node(
        self, executable: str, parameters: Mapping[str, object] = {}, robot: str = ""
    ) -> None:
        """Run one of this package's nodes on simulated time, for the demo's robot or another."""
        program = f"from astar_planner.ros.{executable} import main; raise SystemExit(main())"
        arguments = [*self._ros_args(robot), "-p", "use_sim_time:=true"]
        for name, value in parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
        self.start(f"{robot} {executable}".strip(), [sys.executable, "-c", program, *arguments])

    def log(self, name: str) -> str:
        """All that a program has printed."""
        return self._log_file(name).read_text(errors="replace")

    def spin_until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Run the node's callbacks until `condition()` holds; False after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not condition():
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise ChildProcessError(
                        f"{name} ended with code {process.returncode}:\n{self.log(name)[-2000:]}"
                    )
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return False
            self._executor.spin_once(min(remaining, 0.05))
        return True

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        """As `spin_until`, for something that must happen."""
        if not self.spin_until(condition, START_TIMEOUT):
            logs = "".join(f"\n{name}:\n{self.log(name)[-1000:]}" for name in self._processes)
            raise TimeoutError(f"waited {START_TIMEOUT:g} s for {what}{logs}")

    def _ros_args(self, robot: str = "") -> list[str]:
        rules = [f"__ns:={self._namespace}/{robot}".rstrip("/"), "/tf:=tf", "/tf_static:=tf_static"]
        for shared in ("/clock", "map", "/traffic/reports"):
            rules.append(f"{shared}:={self._namespace}/{shared.lstrip('/')}")
        return ["--ros-args", *(word for rule in rules for word in ("-r", rule))]

    def _log_file(self, name: str) -> Path:
        return self.folder / f"{name}.log"


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
