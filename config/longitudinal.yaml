# Repeated blood pressure in families. Paths are relative to this file.
# `ewasmi demo DIR --example longitudinal` writes a generated study with such tables.
analysis: longitudinal
visits: visits.csv # One row a visit: id, visit, age, sex, sbp, treated, and bmi or height and weight.
pedigree: pedigree.csv # id, father, mother. Without it: the imputed data sets and the trait model.

# columns: {id: RANDID, visit: PERIOD} # Your own names, where the usual ones are not found.
# missing: [-9] # Codes for a missing measurement.
# height_unit: in
# weight_unit: lb
# schedule: {original: 2, offspring: [8, 4]} # Years between each cohort's visits; the last repeats.

methods: [casewise, propensity, regression, family]
min_visits: 3
age_window: [35, 50]
likelihood: ml # As SOLAR; or reml.
imputations: 10
seed: 1
output: ../results/longitudinal
