"""Everything that makes a table for the report."""
