"""The commands that the core offers. Each imports its work only when it runs."""
