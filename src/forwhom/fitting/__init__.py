"""Chooses and fits a scikit-learn model, whose predictions are then audited like any other."""
