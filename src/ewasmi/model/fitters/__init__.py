"""The regressions, one file each. They need numpy alone, since the bin jobs import them."""
