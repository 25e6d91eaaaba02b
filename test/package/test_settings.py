"""Settings that hold lists."""

import array
from dataclasses import dataclass

import pytest

from astar_planner.settings import Checked, list_setting


@dataclass(frozen=True)
class Group(Checked):
    ids: tuple[int, ...] = list_setting(int, "Some ids.")


@pytest.mark.parametrize(("given", "kept"), [([1, 2], (1, 2)), (array.array("q", [3]), (3,))])
def test_a_list_is_kept_as_a_tuple(given, kept):
    assert Group(given).ids == kept and Group().ids == Group(None).ids == ()


@pytest.mark.parametrize("given", [1, "12", [1.5], [True]])
def test_anything_else_is_refused_by_name(given):
    with pytest.raises(ValueError, match="ids must be"):
        Group(given)
