"""Summaries of rows that add up: the tally of two chunks is the sum of their tallies."""
