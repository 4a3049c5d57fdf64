"""The epigenome-wide association study: cohort, bin plan, bin analysis and pooled table."""
