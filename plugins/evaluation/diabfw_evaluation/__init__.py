"""Splitters, metrics and recalibration."""
