"""Judges finished results: against the gates, and against an earlier audit."""
