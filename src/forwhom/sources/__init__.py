"""Files, folders, URLs and frames become chunks of columns."""
