"""Splitters, metrics, intervals, comparisons, thresholds and recalibration."""
