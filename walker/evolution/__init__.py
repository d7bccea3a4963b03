"""Many trainings: the evolutionary search, sweeps and batches, and the processes that run them."""
