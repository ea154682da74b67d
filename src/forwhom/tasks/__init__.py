"""One record per kind of model. Nothing outside this package asks which it serves."""
