"""The `compile` command: compile every kernel now, so that no robot waits for one later."""

import os
import sys
import time
from argparse import Namespace
from typing import Any

JOB_BYTES = 1 << 30  # of the machine's memory for each process; one takes about half of that


def add_command(subparsers: Any) -> None:
    summary = "compile the planner for this processor, once, after installing it"
    parser = subparsers.add_parser("compile", help=summary, description=summary)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    jobs = max(min(os.cpu_count() or 1, memory // JOB_BYTES), 1)
    parser.add_argument(
        "--jobs", type=int, default=jobs, metavar="N", help=f"processes at once (default: {jobs})"
    )
    parser.add_argument("--demo", action="store_true", help="only what the default demo needs")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    from astar_planner.cli.kernels import DEMO_PARTS, PARTS, compile_part

    if args.jobs < 1:
        raise ValueError(f"--jobs must be at least 1, not {args.jobs}")
    began, pool = time.monotonic(), ProcessPoolExecutor(args.jobs, get_context("spawn"))
    try:
        wanted = DEMO_PARTS if args.demo else PARTS
        parts = {pool.submit(compile_part, name): name for name in wanted}
        for count, part in enumerate(as_completed(parts), 1):
            part.result()
            seconds = time.monotonic() - began
            print(f"\n{count} of {len(parts)}, {seconds:.0f} s: {parts[part]}", file=sys.stderr)
    except BrokenExecutor:
        raise OSError("a compiler was killed, perhaps for want of memory: try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return 0
