"""Reservations between robots that share a floor. docs/traffic.md has the argument."""
