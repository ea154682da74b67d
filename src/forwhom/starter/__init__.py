"""A first config for a data file, which `forwhom init` writes."""
