"""Scoring the fitted models of `evaluate_models`, and collecting their outputs."""
