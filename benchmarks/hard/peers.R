# R's side of peers.py. Rscript peers.R FOLDER TASK MODEL writes FOLDER/found.csv.
given <- commandArgs(TRUE)
read <- function(name, ...) read.csv(file.path(given[1], name), ...)
set.seed(1)
found <- switch(given[2],
  smcfcs = do.call(rbind, lapply(split(read("people.csv", stringsAsFactors = TRUE), ~study), function(people) {
    people$study <- NULL
    formula <- paste("site ~", given[3])
    methods <- ifelse(names(people) == "x", "norm", "")
    capture.output(imputed <- suppressWarnings(smcfcs::smcfcs(people, "lm", formula, methods, m = 2)))
    rowMeans(sapply(imputed$impDatasets, function(filled) coef(lm(formula, filled))))
  })),
  sva = {
    people <- na.omit(read("people.csv", row.names = 1))
    betas <- as.matrix(read("betas.csv", row.names = 1))[, rownames(people)]
    design <- model.matrix(~ age + x, people)
    capture.output(hidden <- sva::sva(betas, design, design[, 1:2], n.sv = 20)$sv)
    data.frame(p = sva::f.pvalue(betas, cbind(design, hidden), cbind(design[, 1:2], hidden)))
  }
)
write.csv(found, file.path(given[1], "found.csv"))
