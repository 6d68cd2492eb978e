"""The one path from a new patient's cells to a model's predictors. See docs/models.md."""
