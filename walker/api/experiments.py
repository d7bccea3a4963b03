"""Groups of runs, and their results as tables."""
