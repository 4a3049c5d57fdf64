"""The default imputer, which weights each incomplete sample's possible values for each site.

For a site y, incomplete variables x and complete ones z, P(x | z, y) is proportional to P(x | z) P(y | x, z).

- The covariate model P(x | z) is fitted once. `levels.py` and `numbers.py` model one variable, `chains.py`
  joins several, and `completions.py` lists each sample's completions with their prior probabilities.
- The site model P(y | x, z) is fitted for each site, on the design of `calibration.py`. It is in
  `site_model.py` for unrelated samples, and in `related.py` for clusters and families.
- `between.py` multiplies the two, and works out the variance between imputations.

docs/methods.md has the equations, and docs/development.md defines stack, unit, pulls and levers.
"""
