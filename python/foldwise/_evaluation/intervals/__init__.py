"""Confidence intervals for a mean of dependent scores."""
