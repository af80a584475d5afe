"""Interpreting tables as a target, groups, times or coordinates."""
