# R's side of benchmarks/bins.py. Prints the CPU seconds of one task, without the reading.
# Rscript bins.R FOLDER TASK MODEL IMPUTATIONS SWEEPS
suppressMessages({library(mice); library(limma); library(MASS); library(survival)})
given <- commandArgs(TRUE)
people <- read.csv(file.path(given[1], "people.csv"), stringsAsFactors = TRUE, na.strings = "")
path <- file.path(given[1], "betas.bin")
betas <- t(matrix(readBin(path, "double", file.size(path) / 8), nrow(people)))
model <- as.formula(if (grepl("~", given[3])) given[3] else paste("~", given[3]))
timed <- function(work) cat(sum(system.time(work)[c("user.self", "sys.self")]), "\n")
designs <- function() {
  data <- cbind(people, scale(t(betas)))
  names(data) <- make.names(names(data))
  imputed <- mice(data, m = as.integer(given[4]), maxit = as.integer(given[5]), printFlag = FALSE, seed = 1, nnet.MaxNWts = 1e5)
  lapply(complete(imputed, "all"), function(filled) model.matrix(model, filled))
}
# One fit of the complete cases at each site, after one that loads the code.
each_site <- function(fit) {
  tables <- lapply(seq_len(nrow(betas)), function(at) na.omit(cbind(people, site = betas[at, ], methylation = betas[at, ])))
  fit(tables[[1]])
  timed(for (table in tables) fit(table))
}
switch(given[2],
  mice = timed(for (design in designs()) lmFit(betas, design)),
  rlm = each_site(function(site) sandwich::vcovHC(rlm(update(model, site ~ .), site, maxit = 200), type = "HC0")),
  lmer = each_site(function(site) suppressMessages(lme4::lmer(update(model, site ~ .), site))),
  glm = each_site(function(site) summary(glm(model, binomial, site))),
  coxph = each_site(function(site) coxph(model, site)),
  smcfcs = timed({
    data <- cbind(people, site = betas[1, ])
    methods <- ifelse(colSums(is.na(data)) > 0, "norm", "")
    formula <- paste("site ~", given[3])
    capture.output(imputed <- smcfcs::smcfcs(data, "lm", formula, methods, m = as.integer(given[4])))
    for (filled in imputed$impDatasets) lm(formula, filled)
  }),
  limma = {
    cases <- complete.cases(people)
    betas <- betas[, cases]
    timed(eBayes(lmFit(betas, model.matrix(model, people[cases, ]))))
  }
)
