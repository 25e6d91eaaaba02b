"""Reads this package's XML launch files, so that tests can check and run the nodes they name.

`launch` itself has no wheel. Only the tags and substitutions that our files use are known here;
any other raises, so that nothing is skipped unseen.
"""

import ast
import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

import yaml

from astar_planner.ros import launch_tool

ROOT = Path(__file__).parents[2]
TRUTH = {"true": True, "1": True, "false": False, "0": False}
INNERMOST_SUBSTITUTION = re.compile(r"\$\(([\w-]+) ((?:(?!\$\()[^)])*)\)")


@dataclass(frozen=True)
class Launched:
    """A node to start. An include of another package's file has that file as `executable`."""

    package: str = ""
    executable: str = ""
    name: str = ""
    namespace: str = ""
    parameters: dict = field(default_factory=dict)  # these override `param_files`
    param_files: list = field(default_factory=list)
    remaps: dict = field(default_factory=dict)
    args: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    respawn: bool = False


def expand(launch_file, run_command=None, env=(), **arguments):
    """The `Launched` list of `ros2 launch astar_planner launch_file name:=value ...`.

    `run_command(argv, env)` returns the output of a $(command ...) other than launch_tool.
    """
    reader = _Reader(arguments, run_command, env)
    launched = list(reader.file(ROOT / "launch" / launch_file, Launched()))
    assert set(arguments) <= reader.declared, f"unknown: {set(arguments) - reader.declared}"
    return launched


def start(domain, launched):
    """Run one of this package's nodes with the command line that launch would give it."""
    assert launched.package == "astar_planner"
    files = [argument for file in launched.param_files for argument in ("--params-file", file)]
    return domain.start(
        launched.executable,
        parameters=launched.parameters,
        namespace=launched.namespace,
        remap={"__node": launched.name, **launched.remaps},
        args=files + launched.args,
    )


class _Reader:
    def __init__(self, arguments, run_command, env):
        self.variables = {name: str(value) for name, value in arguments.items()}
        self.declared = set()
        self.env, self.run_command = dict(env), run_command
        self.substitutions = {
            "var": lambda name: self.variables[name],
            "env": lambda text: os.environ.get(*text.split()),
            "find-pkg-share": lambda name: str(ROOT if name == "astar_planner" else f"/{name}"),
            "find-pkg-prefix": lambda name: f"/{name}",
            "command": self.command,
            "eval": self.contains,
        }

    def command(self, text):
        argv = shlex.split(text[1 : text.rindex("'")])
        if argv[0].endswith("/lib/astar_planner/launch_tool"):
            return getattr(launch_tool, argv[1])(self.env)
        return self.run_command(argv, self.env)

    def contains(self, expression):
        part, whole = map(ast.literal_eval, expression.strip('"').split(" in "))
        return str(part in whole)

    def file(self, path, scope):
        return self.children(ElementTree.parse(path).getroot(), scope)

    def children(self, parent, scope):
        """`scope` holds the namespace, parameters and remaps that every node here inherits."""
        for tag in filter(self.enabled, parent):
            if tag.tag == "arg":
                name = tag.get("name")
                self.declared.add(name)
                if name not in self.variables:
                    assert "default" in tag.attrib, f"the argument {name} is required"
                    self.variables[name] = self.text(tag, "default")
            elif tag.tag == "let":
                self.variables[self.text(tag, "name")] = self.text(tag, "value")
            elif tag.tag == "set_env":
                self.env[tag.get("name")] = self.text(tag, "value")
            elif tag.tag == "push_ros_namespace":
                scope = replace(scope, namespace=self.text(tag, "namespace"))
            elif tag.tag == "set_parameter":
                scope = replace(scope, parameters=scope.parameters | self.parameters([tag]))
            elif tag.tag == "set_remap":
                scope = replace(scope, remaps=scope.remaps | self.remaps([tag]))
            elif tag.tag == "group":
                yield from self.children(tag, scope)
            elif tag.tag == "include":
                yield from self.include(tag, scope)
            elif tag.tag == "node":
                yield self.node(tag, scope)
            else:
                raise NotImplementedError(f"<{tag.tag}>")

    def include(self, tag, scope):
        path = Path(self.text(tag, "file"))
        arguments = {arg.get("name"): self.text(arg, "value") for arg in tag.findall("arg")}
        if ROOT in path.parents or path.name.startswith("astar_"):
            self.variables |= arguments
            yield from self.file(path, scope)
            assert set(arguments) <= self.declared, f"{path.name} lacks one of {set(arguments)}"
        else:
            yield Launched(path.parts[1], path.name, parameters=arguments, env=self.env)

    def node(self, tag, scope):
        return Launched(
            package=self.text(tag, "pkg"),
            executable=self.text(tag, "exec"),
            name=self.text(tag, "name"),
            namespace=self.text(tag, "namespace") or scope.namespace,
            parameters=scope.parameters | self.parameters(tag.findall("param[@name]")),
            param_files=[self.text(param, "from") for param in tag.findall("param[@from]")],
            remaps=scope.remaps | self.remaps(tag.findall("remap")),
            args=shlex.split(f"{self.text(tag, 'args')} {self.text(tag, 'ros_args')}"),
            respawn=TRUTH[self.text(tag, "respawn", "false").lower()],
        )

    def parameters(self, tags):
        def value(tag):
            text = self.text(tag, "value")
            return text if tag.get("type") == "str" else yaml.safe_load(text)

        return {self.text(tag, "name"): value(tag) for tag in tags}

    def remaps(self, tags):
        return {self.text(tag, "from"): self.text(tag, "to") for tag in tags}

    def enabled(self, tag):
        wanted = TRUTH[self.text(tag, "if", "true").lower()]
        return wanted and not TRUTH[self.text(tag, "unless", "false").lower()]

    def text(self, tag, attribute, default=""):
        text = tag.get(attribute, default)
        while match := INNERMOST_SUBSTITUTION.search(text):
            value = self.substitutions[match[1]](match[2])
            text = text[: match.start()] + value + text[match.end() :]
        return text
