"""How sure a figure is: intervals, tests and their adjustment."""
