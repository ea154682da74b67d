"""Results become pages. Nothing here sees the data or computes a metric."""
