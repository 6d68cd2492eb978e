"""Keeps fitted folds on disk, and `diabfw cache`."""
