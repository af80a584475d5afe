"""Inspecting, comparing and copying estimators, and planning the order of their fits."""
