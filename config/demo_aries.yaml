# `ewasmi demo demo/aries --example aries` writes the data, and a copy of this file beside them.

# Generated mothers, shaped as the ARIES analysis of Mills et al. 2019: eight variables are incomplete.
methylation: ../demo/aries/betas.csv.gz
samples: ../demo/aries/samples.csv
model: age + parity + education + tenure + social_class + batch + smoking
exposure: smoking
auxiliary: [birth_weight, alcohol, smoked_in_pregnancy] # They help to impute, and are not in the model.
variables:
  smoking: {type: nominal, levels: [never, former, current]}
  parity: {type: ordinal, levels: [none, one, more]}
  education: {type: ordinal, levels: [degree, school, basic]}
output: ../demo/aries/results
