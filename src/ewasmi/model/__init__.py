"""The formula, its terms and contrasts, and the regressions that fit it."""
