"""Groups of ordinary runs: sweeps, batches and comparisons."""
