"""Saved models at work: prediction, validation and the web form."""
