"""Tables that describe the cohort and explain the primary model."""
