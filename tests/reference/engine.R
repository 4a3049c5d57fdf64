# Generates a small cohort and freezes what R makes of it, for the tests of the EWAS engine.
# From the project's root: Rscript tests/reference/engine.R
suppressMessages(for (name in c("mice", "mitml", "MASS", "nnet", "sandwich")) library(name, character.only = TRUE))
folder <- "tests/reference/frozen"
freeze <- function(table, name) write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
each <- function(items, make) do.call(rbind, lapply(items, make))
versions <- sapply(c("base", "mice", "mitml", "MASS", "nnet", "sandwich"), function(name) format(packageVersion(name)))
freeze(data.frame(package = names(versions), version = versions), "versions")

set.seed(1)
n <- 200
habits <- c("never", "former", "current")
terms <- paste0("smoking", habits[-1])
people <- data.frame(id = sprintf("S%03d", 1:n), age = round(rnorm(n, 50, 8), 1))
people$sex <- factor(sample(c("female", "male"), n, TRUE))
dose <- findInterval(rnorm(n) + 0.03 * (people$age - 50), c(-0.2, 0.9))
people$smoking <- factor(habits[dose + 1], habits)
people$bmi <- round(26 + 1.5 * dose + rnorm(n, 0, 3), 1)
people$weight <- round(2.8 * people$bmi + rnorm(n, 0, 6), 1)
people$drinks <- factor(c("no", "yes")[1 + (runif(n) < 0.3 + 0.15 * dose)])
sites <- sprintf("cg%02d", 1:20)
for (at in seq_along(sites)) {
  noise <- if (at %in% 3:4) rt(n, 3) else rnorm(n)
  people[[sites[at]]] <- round(1.1 / sqrt(at) * dose + 0.06 * (people$bmi - 26) + 0.02 * people$age + noise, 3)
}
masked <- people
masked$smoking[runif(n) < plogis(-1 + 0.08 * (people$age - 50))] <- NA
for (name in c("bmi", "weight", "drinks")) masked[runif(n) < 0.15, name] <- NA
freeze(people, "people")
freeze(masked[c("id", "smoking", "bmi", "weight", "drinks")], "masked")
observed <- !is.na(masked$smoking)
on <- function(site, right = "age + sex + bmi + smoking") as.formula(paste(site, "~", right))
fit_each <- function(imputed, formula) as.mira(lapply(complete(imputed, "all"), function(data) lm(formula, data)))
exposure_rows <- function(fits) subset(pool(fits)$pooled, term %in% terms)

# Rubin's rules, D1 and D2, given the imputed data sets.
imputed <- mice(masked[c("age", "sex", "smoking", "bmi", sites[1:4])], m = 7, printFlag = FALSE)
freeze(imputed$imp$smoking, "imputed_smoking")
freeze(imputed$imp$bmi, "imputed_bmi")
freeze(each(sites[1:4], function(site) {
  full <- fit_each(imputed, on(site))
  null <- fit_each(imputed, on(site, "age + sex + bmi"))
  pooled <- exposure_rows(full)
  first <- D1(full, null)$result
  second <- D2(full, null)$result
  data.frame(
    site, pooled[c("term", "estimate", "df", "fmi")], se = sqrt(pooled$t),
    D1 = first[1], D1_df = first[3], D1_p = first[4], D2 = second[1], D2_df = second[3], D2_p = second[4]
  )
}), "pooled")

# Sandwich, weighted and Huber fits. The last site lacks every seventh value.
gappy <- people
gappy[seq(1, n, 7), sites[5]] <- NA
gappy$w <- 1 + (1:n) %% 3
freeze(each(sites[1:5], function(site) {
  describe <- function(kind, fit, type) {
    at <- match(terms, names(coef(fit)))
    covariance <- vcovHC(fit, type = type)[at, at]
    estimate <- coef(fit)[terms]
    data.frame(site, kind, term = terms, estimate, se = sqrt(diag(covariance)), wald = sum(estimate * solve(covariance, estimate)))
  }
  formula <- on(site)
  environment(formula) <- environment()
  rbind(
    each(paste0("HC", 0:3), function(type) describe(type, lm(formula, gappy), type)),
    describe("weighted", lm(formula, gappy, weights = w), "HC3"),
    describe("huber", rlm(formula, gappy, acc = 1e-12, maxit = 1000), "HC0")
  )
}), "sandwich")

# The probabilities that polyreg draws from. Twenty sites separate the levels of the first 40 people.
freeze(each(c(40, n), function(rows) {
  x <- model.matrix(~., people[1:rows, c("age", "sex", sites)])[, -1]
  known <- observed[1:rows]
  more <- mice:::augment(masked$smoking[1:rows], known, x, !known)
  data <- data.frame(y = more$y, more$x, w = more$w)
  fit <- multinom(y ~ . - w, data[more$ry, ], weights = w, reltol = 1e-14, maxit = 5000, trace = FALSE)
  data.frame(rows, predict(fit, data[more$wy, ], type = "probs"))
}), "polyreg")

# Forward selection by BIC.
freeze(each(c("smoking", "drinks", "bmi"), function(target) each(c(80, 140, n), function(rows) {
  used <<- people[1:rows, ]
  start <- if (target == "bmi") lm(bmi ~ age + sex, used) else {
    do.call(multinom, list(on(target, "age + sex"), quote(used), trace = FALSE, maxit = 1000))
  }
  scope <- reformulate(c("age", "sex", sites))
  invisible(capture.output(chosen <- step(start, scope, direction = "forward", k = log(rows), trace = 0)))
  # On multinom, step() returns its last trial even when that raised BIC. Its path lists the steps it accepted.
  accepted <- gsub("[+ ]", "", chosen$anova$Step[-1])
  returned <- intersect(labels(terms(chosen)), sites)
  data.frame(
    target, rows, sites = paste(accepted, collapse = " "), bic = tail(chosen$anova$AIC, 1),
    returned = paste(returned, collapse = " "), returned_bic = extractAIC(chosen, k = log(rows))[2]
  )
})), "selection")

# Chained equations, with each site alone in its imputation model and `weight` as an auxiliary variable.
cases <- list(
  polyreg = c(smoking = "polyreg", drinks = "polyreg", bmi = "pmm", weight = "pmm"),
  bayesian = c(bmi = "norm", weight = "norm")
)
freeze(each(names(cases), function(imputer) each(sites[1:2], function(site) {
  methods <- cases[[imputer]]
  data <- people[c("age", "sex", "smoking", "drinks", "bmi", "weight", site)]
  data[names(methods)] <- masked[names(methods)]
  method <- make.method(data)
  method[names(methods)] <- methods
  imputed <- mice(data, m = 500, maxit = 10, method = method, printFlag = FALSE)
  pooled <- pool(fit_each(imputed, on(site, "age + sex + drinks + bmi + smoking")))$pooled
  data.frame(imputer, site, subset(pooled, term %in% c(terms, "bmi"))[c("term", "m", "estimate", "ubar", "b")])
})), "chained")
