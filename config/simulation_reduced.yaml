# The second design of Mills et al. 2019: 1,000 repeats on 2,000 sites of GSE50660, from GEO.
# The paper's rule for choosing the sites was not available.
# Here they are the complete data's hits and a random rest.
analysis: simulation
methylation: https://ftp.ncbi.nlm.nih.gov/geo/series/GSE50nnn/GSE50660/matrix/GSE50660_series_matrix.txt.gz
samples: https://ftp.ncbi.nlm.nih.gov/geo/series/GSE50nnn/GSE50660/matrix/GSE50660_series_matrix.txt.gz

model: age + sex + smoking
exposure: smoking
variables:
  smoking:
    column: smoking (0, 1 and 2, which represent never, former and current smokers)
    labels: {0: never, 1: former, 2: current}
  sex:
    column: gender
scale: standardised
bonferroni_tests: 482739
tails: normal # As in the paper.

# The paper's eight rows.
# To set the default beside them, add {method: score_bins, imputer: bayesian, bin_size: auto}.
methods: [complete_case, separate, random_bins, naive, wu, wu_bins]
bin_sizes: [150, 45]
imputers: [polyreg]
imputations: 100
# joint_test: D2 # The test in the paper's code.
mechanisms: [MM1, MM2]
reduce_to: 2000
repeats: 1000
null_sites: 0 # The paper has none.
output: ../results/simulation_reduced
