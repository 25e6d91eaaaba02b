"""Paths with headings, for a robot with a footprint or a turning radius."""
