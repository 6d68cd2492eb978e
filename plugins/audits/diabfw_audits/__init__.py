"""Checks of a cohort that run before every fit."""
