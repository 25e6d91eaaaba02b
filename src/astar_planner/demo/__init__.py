"""Simulated robots, their worlds and the browser view."""

from pathlib import Path

OFFICE = Path(__file__).parent / "data/office.yaml"
