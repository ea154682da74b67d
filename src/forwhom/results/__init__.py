"""The one contract between analysis and rendering: what results.json holds."""
