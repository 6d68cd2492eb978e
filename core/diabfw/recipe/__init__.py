"""From TOML to a checked graph."""
