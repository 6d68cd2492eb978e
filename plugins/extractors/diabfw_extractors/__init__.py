"""Flax networks, each both an extractor and a classifier."""
