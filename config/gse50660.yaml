# The cohort of Mills et al. 2019: 464 people of Tsaprouni et al. 2014, from GEO.
# The series matrix holds both the betas and the sample table. If you have downloaded it, give its path twice.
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

scale: standardised # As in the paper.
title: Smoking in GSE50660
output: ../results/gse50660
