"""How sure a figure is: intervals, tests and their adjustment. No row is ever resampled."""
