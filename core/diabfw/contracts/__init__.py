"""What a plugin sees: data, stages, hooks, options, state and errors."""
