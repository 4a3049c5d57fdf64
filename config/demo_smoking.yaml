# `ewasmi demo demo/smoking` writes the data, and a copy of this file beside them.

# A generated cohort like that of Mills et al. 2019: smoking is missing for most men of 57 and over.
methylation: ../demo/smoking/betas.csv.gz
samples: ../demo/smoking/samples.csv
model: age + sex + smoking
exposure: smoking
variables:
  smoking: {type: nominal, levels: [never, former, current]}
output: ../demo/smoking/results
