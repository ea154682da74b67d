"""Formulas. Each reduces only its trailing axes, so it serves groups, thresholds and replicates alike."""
