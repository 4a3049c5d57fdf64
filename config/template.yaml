# An EWAS. Paths are taken from this file's folder. Only the first four keys are required,
# and the values that are commented out are the defaults unless they say "such as".

methylation: betas.csv.gz # Sites by samples, or samples by sites.
samples: samples.csv # One row a sample, matched to the matrix by id. Several tables: [a.csv, b.xlsx].
model: age + sex + smoking # An R formula. Each site is regressed on it.
exposure: smoking # The variable, or the term, that is tested.

# Types are inferred where they are plain. The first level is the reference. Such as:
# variables:
#   smoking: {type: nominal, levels: [never, former, current]} # continuous | binary | ordinal | nominal
#   bmi: {missing: [-9]}
# auxiliary: [] # Variables that help to impute and are not in the model.
# sample_id: auto

# method: score_bins # complete_case | separate | random_bins | naive | wu | wu_bins | pca | ipw
# imputer: bayesian # For the paper's methods. polyreg gives its own draws, whose p-values are too small.
# imputations: 100
# bin_size: auto
# bins_per_job: auto
# seed: 1

# scale: as_given # standardised | m_value
# outliers: keep # iqr | winsorise
# regression: least_squares # sandwich | robust
# tails: corrected # normal gives the numbers of lm and rlm.
# surrogate_variables: 0 # A number, or auto.
# principal_components: 0
# subset: {} # Such as {sex: male, age: {min: 18}}.
# min_call_rate: 0
# exclude_samples: [] # Ids, files of ids, or both.
# exclude_sites: []
# exclude_chromosomes: [] # Such as [X, Y]; it needs the manifest.

# alpha: 0.05
# bonferroni_tests: auto # 482739 gives a subset of sites the whole array's threshold.

# Several analyses in one run, each in its own folder. Such as:
# models:
#   crude: smoking
#   adjusted: age + sex + smoking
# strata: {sex: [female, male]}

# Annotation and files for other tools. Such as:
# manifest: HumanMethylation450_manifest.csv
# exports: [metal, ewas_catalog, comb_p]

# min_cell: 5 # No smaller count of people is shown outside private/.
output: results
