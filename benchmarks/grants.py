"""What a grant costs. A fleet's reports are recorded, and then played to a real traffic_node.

The robots plan on a map of coarser cells, so that 200 fit one machine. The node sees no map.
"""

import os
import time
from pathlib import Path

import numpy as np

from astar_planner.traffic.messages import Answer, Report, decode, encode
from benchmarks.report import markdown
from benchmarks.shift import Shift, Style

SECONDS = 30.0
WARM = 5.0  # s in which all robots join and get their first goal at once; they are not counted
COARSER = 4


def record(site, robots, seed):
    """Rows of a report's time, the report, whether it has a new path, and its processor time."""
    shift = Shift(site._replace(coarser=COARSER), Style(robots, ("round",), reach=15.0), seed)
    loop, rows = shift.loop, []
    answer, began = loop.coordinator.answer, loop.now

    def timed_answer(report):
        text, before = encode(report), time.thread_time()
        encode(result := answer(decode(Report, text)))
        rows.append((loop.now - began, report, len(report.steps) > 1, time.thread_time() - before))
        return result

    loop.coordinator.answer = timed_answer
    return rows, shift.run(seconds=SECONDS)


def play(rows, robots):
    """Milliseconds from each new path's report to its answer, and the node's share of a core."""
    from rclpy.qos import QoSProfile
    from std_msgs.msg import String

    from astar_planner.ros.rclpy_workarounds import FastSubscriptions, shorten_gil_turns
    from harness.ros import Domain

    names, heard = [f"robot{number}" for number in range(robots)], []
    with Domain() as domain:
        # One topic for all answers, so that the listener is not what is measured.
        remap = {f"/{name}/traffic/answers": "/answers" for name in names}
        node = domain.start("traffic_node", parameters={"robots": names}, remap=remap)
        probe, deep = domain.probe(), QoSProfile(depth=1000)
        listener = FastSubscriptions(probe.node)

        def hear(message):
            heard.append((time.perf_counter(), message.data))

        probe.node.create_subscription(String, "/answers", hear, deep, callback_group=listener)
        shorten_gil_turns()
        listener.start()
        domain.callback(listener.stop)
        while not heard:
            probe.publish("/traffic/reports", String(data=encode(rows[0][1])), deep)
            probe.spin_for(1.0)
        probe.wait_until(lambda: probe.node.count_publishers("/answers") == robots)
        epoch, sent = decode(Answer, heard[0][1]).epoch, {}
        messages = [encode(row[1]._replace(epoch=row[1].epoch and epoch)) for row in rows]
        # Real robots do not report in step.
        times = np.array([row[0] + 0.2 * int(row[1].robot[5:]) / robots for row in rows])
        publisher, began, used = probe.publisher(String, "/traffic/reports"), time.perf_counter(), 0
        for index in times.argsort(kind="stable"):
            time.sleep(max(began + times[index] - time.perf_counter(), 0))
            _, report, is_new, _ = rows[index]
            if times[index] > WARM:
                used = used or _processor_time(node.pid)
                if is_new:
                    sent[report.session, report.number] = time.perf_counter()
            publisher.publish(String(data=messages[index]))
        share = (_processor_time(node.pid) - used) / (SECONDS - WARM)
        probe.spin_for(1.0)
    answered = {decode(Answer, text)[:2]: at for at, text in heard}
    return [1000 * (answered.get(key, np.inf) - at) for key, at in sent.items()], share


def _processor_time(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def scale(site, sizes, seed, with_node):
    table = []
    for robots in sizes:
        rows, counts = record(site, robots, seed)
        late = [row for row in rows if row[0] > WARM]
        new = [1000 * seconds for _, _, is_new, seconds in late if is_new]
        row = {
            "Robots": robots,
            "Arrived": counts["arrived"],
            "Touched": counts["contacts"],
            "New paths": len(new),
            "Core: median ms": np.median(new),
            "Core: 99 % ms": np.percentile(new, 99),
            "Core: share of a core": sum(row[3] for row in late) / (SECONDS - WARM),
        }
        if with_node:
            delays, share = play(rows, robots)
            row["Node: 99 % ms"] = np.percentile(delays, 99, method="higher")
            row["Node: share of a core"] = share
        table.append(row)
    print(markdown("Grants in the warehouse", f"{SECONDS:g} s from seed {seed}.", table))
    return 0
