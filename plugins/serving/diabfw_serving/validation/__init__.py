"""Scores a saved model, unchanged, on a second cohort."""
