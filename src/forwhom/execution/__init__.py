"""Runs a pass over the chunks, on this machine or on Dask: map, then add."""
