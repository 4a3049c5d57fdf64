"""The keys of each analysis, and their validation."""
