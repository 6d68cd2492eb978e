"""`diabfw run` and `diabfw check`. Each imports its work only when it runs."""
