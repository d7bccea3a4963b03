"""Training on a GPU: walkers in its memory, and whole iterations replayed as CUDA graphs."""
