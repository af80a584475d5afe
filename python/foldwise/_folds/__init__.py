"""Splits as a value, and their stored formats."""
