"""The batched simulator. Its stages are plain functions, compiled for the CPU or for a GPU."""
