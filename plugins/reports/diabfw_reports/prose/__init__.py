"""The sentences of the Methods, from the run's record alone."""
