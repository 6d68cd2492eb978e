"""A run's record, and its folder."""
