"""Decides what may be shown, and tallies and estimates it along every axis."""
