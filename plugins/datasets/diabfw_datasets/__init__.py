"""The public tables, and users' own files."""
