"""Files and frames become checked arrays."""
