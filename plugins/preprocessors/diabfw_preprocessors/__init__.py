"""Steps that encode, impute, scale, select, project and resample."""
