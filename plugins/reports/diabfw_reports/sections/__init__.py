"""The parts of report.html. Each reads the run folder alone."""
