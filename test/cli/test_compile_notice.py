"""A command that must compile says so to a person, and not to a program."""

import sys

import pytest
from numba import njit

from astar_planner.cli.compile_notice import compile_notice


@pytest.mark.parametrize("is_terminal", [True, False])
def test_it_is_said_once_and_only_while_compiling(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    double = njit(lambda x: 2 * x)
    for lines in (int(is_terminal), 0):
        with compile_notice():
            assert double(1) == double(1.0)
        assert capsys.readouterr().err.count("Compiling") == lines
