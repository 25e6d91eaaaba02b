"""Timing, progress, and the Markdown that a run leaves behind."""

import sys
import time
from dataclasses import dataclass, field


def timed(call, *args):
    """Return the milliseconds that a call takes, and its result."""
    began = time.perf_counter()
    result = call(*args)
    return 1000 * (time.perf_counter() - began), result


def cpu_ms(call, repeats=1):
    """The least CPU time of some calls, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = call()
        times.append(1000 * (time.process_time() - began))
    return min(times), result


def progress(text):
    """Say what is running: on one line in a terminal, else line by line."""
    print(f"\r\033[K{text}" if sys.stderr.isatty() else f"{text}\n", end="", file=sys.stderr)
    sys.stderr.flush()


def figure(value):
    """Three significant digits, with no exponent."""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def markdown(title, note, rows):
    """A titled table from rows that are dicts with the same keys."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(figure, row.values()) for row in rows)]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"## {title}\n\n{note}\n\n{table}\n"


@dataclass
class Report:
    tables: list[str] = field(default_factory=list)
    targets: list[dict] = field(default_factory=list)
    plan_times: dict[str, dict[str, float]] = field(default_factory=dict)  # mean ms, for the chart

    def table(self, title, note, rows):
        if rows:
            self.tables.append(markdown(title, note, rows))
            progress("")
            print(self.tables[-1], flush=True)

    def target(self, work, measured, *, at_least=None, at_most=None):
        if at_most is None:
            wanted, met = f"at least {figure(at_least)}", measured >= at_least
        else:
            wanted, met = f"at most {figure(at_most)}", measured <= at_most
        verdict = "met" if met else "**missed**"
        self.targets.append({"Work": work, "Measured": measured, "Target": wanted, "": verdict})
