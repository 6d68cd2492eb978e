"""Keeps runs' folders and fitted folds on disk."""
