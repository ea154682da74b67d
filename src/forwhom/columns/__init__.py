"""Columns of the data as they were read, and chunks of them."""
