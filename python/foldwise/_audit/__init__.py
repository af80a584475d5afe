"""Checking and drawing the splits of any splitter."""
