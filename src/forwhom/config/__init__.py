"""The audit's settings: their schema, and YAML read with line numbers."""
