# Compare methods on a complete data set. `ewasmi demo demo/smoking` writes this one.
analysis: simulation
methylation: ../demo/smoking/betas.csv.gz
samples: ../demo/smoking/samples_complete.csv
truth: ../demo/smoking/true_effects.csv # Only a generated cohort has one.
# drop_incomplete: true # For a table with gaps: study its complete cases.

model: age + sex + smoking
exposure: smoking
variables:
  smoking: {type: nominal, levels: [never, former, current]}

methods:
  - complete_case
  - score_bins
  - {method: random_bins, imputer: polyreg} # The paper's choice.
mechanisms:
  - MM1
  - name: smokers_stay_away # Missing not at random.
    chance: 0.15
    log_odds: {smoking: {current: 1.5}, age: 0.5}
repeats: 20
null_sites: 2000
illustration_repeats: 100
output: ../demo/smoking/simulation
