"""`diabfw init`: a first recipe for a table."""
