"""Real ROS nodes in processes of their own, and a probe that talks to them over loopback.

with Domain() as domain:
    node = domain.start("planner_node", parameters={"robot_radius": 0.3})
    probe = domain.probe()
    statuses = probe.subscribe(DiagnosticStatus, "astar_planner/status", LATCHED)
    probe.wait_until(lambda: statuses, "a status")
"""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import rclpy
import yaml
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from astar_planner.demo.network import keep_ros_on_this_machine

DEADLINE = 120.0  # s: long enough for a node's first compile on a busy machine
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
VOLATILE = QoSProfile(depth=100)
# Planner parameters: on a loaded machine the probe itself can fall silent for seconds.
LONG_TIMEOUTS = {"pose_timeout": 600, "scan_timeout": 600, "retry_timeout": 600}
DOMAIN_IDS = range(30, 100)  # away from the low ones that robots use, below the ephemeral ports


class NodeProcess:
    """A running command, with its output kept in a file."""

    def __init__(self, command, env, log_file):
        self._log_file = log_file
        with log_file.open("w") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        self.pid = self.process.pid

    @property
    def log(self):
        return self._log_file.read_text(errors="replace")

    @property
    def running(self):
        return self.process.poll() is None

    def wait(self, timeout=DEADLINE):
        """Wait for the process to end, and return its exit code."""
        return self.process.wait(timeout)

    def stop(self, how=signal.SIGINT, timeout=30.0):
        """Send a signal, Ctrl-C by default, and return the exit code."""
        self.process.send_signal(how)
        try:
            return self.wait(timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise


class Probe:
    """A node in the caller's process. Its callbacks and timers run only while a method waits."""

    def __init__(self, context, name, namespace):
        self.node = rclpy.create_node(name, namespace=namespace, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self._publishers = {}
        self._clients = {}

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()

    def wait_until(self, condition, what="the condition", timeout=DEADLINE):
        """Spin until `condition()` is true, and return its value. Raises TimeoutError."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout:g} s for {what}")
            self.executor.spin_once(timeout_sec=0.02)
        return value

    def spin_for(self, seconds):
        """Let time pass, to show that something does not happen."""
        end = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() >= end, timeout=seconds + DEADLINE)

    def result(self, future, what="an answer", timeout=DEADLINE):
        self.wait_until(future.done, what, timeout)
        return future.result()

    def subscribe(self, message_type, topic, qos=VOLATILE, *, raw=False):
        """Return a list that grows with each message on `topic`."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos, raw=raw)
        return messages

    def publisher(self, message_type, topic, qos=VOLATILE):
        """Return this probe's publisher on `topic`, made on first use."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(message_type, topic, qos)
        return self._publishers[topic]

    def publish(self, topic, message, qos=VOLATILE, *, wait=True):
        """Publish, by default once somebody subscribes."""
        publisher = self.publisher(type(message), topic, qos)
        if wait:
            self.wait_until(publisher.get_subscription_count, f"a subscriber to {topic}")
        publisher.publish(message)

    def publish_every(self, period, topic, make_message, qos=VOLATILE):
        """Publish `make_message()` on a timer, and return the timer, to cancel it."""
        return self.node.create_timer(
            period, lambda: self.publish(topic, make_message(), qos, wait=False)
        )

    def call(self, service_type, name, request=None, timeout=DEADLINE):
        """Call a service once it is there, and return the response."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        client = self._clients[name]
        self.wait_until(client.service_is_ready, f"the service {name}", timeout)
        future = client.call_async(request or service_type.Request())
        return self.result(future, f"an answer from {name}", timeout)

    def set_parameters(self, node_name, **values):
        """Set parameters in one step. The result has `successful` and `reason`."""
        parameters = [
            Parameter(key, value=value).to_parameter_msg() for key, value in values.items()
        ]
        request = SetParametersAtomically.Request(parameters=parameters)
        service = f"{node_name}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, request).result

    def get_parameter(self, node_name, name):
        request = GetParameters.Request(names=[name])
        (value,) = self.call(GetParameters, f"{node_name}/get_parameters", request).values
        return parameter_value_to_python(value)


class Domain(ExitStack):
    """A ROS domain that no other test on this machine uses. Leaving it ends all that it started."""

    prelude = ""  # Python that each of our nodes runs first

    def __init__(self):
        super().__init__()
        self.processes = []
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.id = self._claim_id()
        keep_ros_on_this_machine()
        self.env = {**os.environ, "ROS_DOMAIN_ID": str(self.id), "ROS_LOG_DIR": str(self.folder)}
        self.context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self.context,
            domain_id=self.id,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.callback(self.context.try_shutdown)

    def __exit__(self, error_type, *details):
        if error_type:
            self.print_logs()
        return super().__exit__(error_type, *details)

    def _claim_id(self):
        """Hold an abstract socket named after the id: a lock that ends with this process."""
        lock = self.enter_context(socket.socket(socket.AF_UNIX))
        for domain_id in random.SystemRandom().sample(DOMAIN_IDS, len(DOMAIN_IDS)):
            with suppress(OSError):
                lock.bind(f"\0astar_planner_test_domain_{domain_id}")
                return domain_id
        raise RuntimeError("every test domain is in use")

    def run(self, command, env=None):
        """Start any command in this domain. `env` adds to its environment."""
        log_file = self.folder / f"{len(self.processes)}.out"
        process = NodeProcess(command, {**self.env, **(env or {})}, log_file)
        self.processes.append(process)
        self.callback(process.stop)
        return process

    def start(self, executable, *, parameters=None, namespace="", remap=None, args=(), env=None):
        """Start one of our nodes, such as "planner_node". `args` are further ROS arguments."""
        ros_args = list(map(str, args))
        if parameters:
            file = self.folder / f"{len(self.processes)}.yaml"
            file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
            ros_args += ["--params-file", str(file)]
        rules = {"__ns": "/" + namespace.strip("/"), **(remap or {})}
        for old, new in rules.items():
            ros_args += ["-r", f"{old}:={new}"]
        program = f"from astar_planner.ros.{executable} import main; raise SystemExit(main())"
        return self.run(
            [sys.executable, "-c", self.prelude + program, "--ros-args", *ros_args], env
        )

    def probe(self, namespace="", name="probe"):
        probe = Probe(self.context, name, namespace)
        self.callback(probe.close)
        return probe

    def print_logs(self):
        for process in self.processes:
            print(f"--- {' '.join(map(str, process.process.args))}\n{process.log}")
