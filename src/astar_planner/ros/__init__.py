"""Nodes and message conversion. No decision is made here."""
