"""The course handout."""
