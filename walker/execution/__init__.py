"""Child processes, and the executors that run jobs in them, here or on a Dask cluster."""
