"""For plugin authors: what the built-in plugins are made of."""
