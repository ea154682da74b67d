"""What the columns mean: classes, groups, clusters, and the checked rows."""
