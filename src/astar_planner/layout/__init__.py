"""Lay out a site before any robot drives: generate its lanes, and check them."""
