"""Vega-Lite charts. Their fields have fixed names, and users' text appears only as data."""
