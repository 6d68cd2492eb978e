"""Runs folds on Dask distributed."""
