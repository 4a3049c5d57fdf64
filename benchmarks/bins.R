# R's side of benchmarks/bins.py. Prints the CPU seconds of one task, without the reading.
# Rscript bins.R FOLDER TASK MODEL IMPUTATIONS SWEEPS
suppressMessages({library(mice); library(limma); library(MASS)})
given <- commandArgs(TRUE)
people <- read.csv(file.path(given[1], "people.csv"), stringsAsFactors = TRUE, na.strings = "")
path <- file.path(given[1], "betas.bin")
betas <- t(matrix(readBin(path, "double", file.size(path) / 8), nrow(people)))
model <- reformulate(given[3])
timed <- function(work) cat(sum(system.time(work)[c("user.self", "sys.self")]), "\n")
designs <- function() {
  data <- cbind(people, scale(t(betas)))
  names(data) <- make.names(names(data))
  imputed <- mice(data, m = as.integer(given[4]), maxit = as.integer(given[5]), printFlag = FALSE, seed = 1, nnet.MaxNWts = 1e5)
  lapply(complete(imputed, "all"), function(filled) model.matrix(model, filled))
}
switch(given[2],
  mice = timed(for (design in designs()) lmFit(betas, design)),
  rlm = {
    imputed <- designs()
    timed(for (design in imputed) for (site in seq_len(nrow(betas))) rlm(design, betas[site, ]))
  },
  limma = {
    cases <- complete.cases(people)
    betas <- betas[, cases]
    timed(eBayes(lmFit(betas, model.matrix(model, people[cases, ]))))
  }
)
