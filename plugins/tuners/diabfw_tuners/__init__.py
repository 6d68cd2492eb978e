"""Searches over a model's options."""
