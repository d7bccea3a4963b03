"""The simulator on an NVIDIA GPU: the same stages, with a thread for each walker."""
