"""Each analysis reads a Study and returns tables of results.json."""
