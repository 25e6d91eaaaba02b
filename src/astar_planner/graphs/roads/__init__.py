"""A contraction hierarchy, for road networks that are asked for many routes."""
