"""Plots, explanations and pages."""
