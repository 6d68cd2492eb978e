"""From a table as users save it to a cohort."""
