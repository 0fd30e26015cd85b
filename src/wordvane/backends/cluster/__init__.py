"""Read, count and train on the workers of a Dask cluster."""
