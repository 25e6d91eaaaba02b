"""Answers for many goals at once: cost fields, cost matrices and the nearest goal."""
