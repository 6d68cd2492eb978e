"""Voting, stacking, selection and search."""
