"""The `astar-planner` command. Each subcommand imports its libraries only when it runs."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence

from astar_planner.cli import compile, demo, many, plan, replay, site

BAD_INPUT = 2
INTERRUPTED = 130

_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def main(argv: Sequence[str] | None = None) -> int:
    words = plan.with_names_padded(sys.argv[1:] if argv is None else argv)
    arguments = [_for_argparse(word) for word in words]
    parser = argparse.ArgumentParser(
        prog="astar-planner", description="Plan clear, optimal paths on occupancy grid maps."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    plan.add_command(subparsers)
    many.add_commands(subparsers)
    site.add_commands(subparsers)
    replay.add_command(subparsers, chosen=arguments[:1] == ["replay"])
    demo.add_commands(subparsers)
    compile.add_command(subparsers)
    args = parser.parse_args(arguments)

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        try:
            return args.run(args)
        except (ValueError, OSError) as error:
            _say(f"error: {error}")
        except ModuleNotFoundError as error:
            _say(f"error: this needs the Python package {error.name}; see docs/install.md")
        except MemoryError:
            _say("error: not enough memory for this map; crop it or use a coarser resolution")
        except KeyboardInterrupt:
            return INTERRUPTED
    return BAD_INPUT


def _for_argparse(arg: str) -> str:
    if _NEGATIVE_NUMBER.fullmatch(arg):
        return f" {arg}"  # or argparse takes -1e-3 for an option
    if arg.startswith("--"):
        name, equals, value = arg.partition("=")
        return name.replace("_", "-") + equals + value  # a setting may be spelled as in ROS
    return arg


def _say(line: str) -> None:
    print(f"astar-planner: {line}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
