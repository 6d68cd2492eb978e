"""Fits a study's graph, fold by fold."""
