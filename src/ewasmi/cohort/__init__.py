"""What the sample table means: samples matched, variables typed, subsets and pedigrees."""
