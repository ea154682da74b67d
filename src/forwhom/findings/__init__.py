"""Rules that read the results' tables and say what is worth telling: a kind, a severity and facts, no prose."""
