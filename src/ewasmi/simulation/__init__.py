"""Generated cohorts, missingness mechanisms and the comparison of methods."""
