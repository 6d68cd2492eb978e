"""Voting, stacking and selection."""
