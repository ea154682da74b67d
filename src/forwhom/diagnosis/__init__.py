"""Where to look next: slices that do badly, and the evidence on each usual cause."""
