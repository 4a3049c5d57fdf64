# Freezes what R and GEMMA make of the cohort of engine.R under each kind of model.
# From the project's root, with gemma on the path and EWASMI_DATA set: Rscript tests/reference/models.R
packages <- c("splines", "survival", "lme4", "lmerTest", "limma", "clubSandwich")
suppressMessages(for (name in packages) library(name, character.only = TRUE))
folder <- "tests/reference/frozen"
freeze <- function(table, name) write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
each <- function(items, make) do.call(rbind, lapply(items, make))
freeze(data.frame(package = packages, version = sapply(packages, function(name) format(packageVersion(name)))), "model_versions")

set.seed(2)
people <- read.csv(file.path(folder, "people.csv"), stringsAsFactors = TRUE)
people$smoking <- factor(people$smoking, c("never", "former", "current"))
n <- nrow(people)
risk <- 0.03 * (people$age - 50) + 0.3 * people$cg01
more <- data.frame(
  id = people$id, pair = (seq_len(n) + 1) %/% 2, centre = sample(12, n, TRUE, prob = 1:12),
  ill = rbinom(n, 1, plogis(risk - 1)), days = ceiling(10 * rexp(n, exp(risk))), dead = rbinom(n, 1, 0.6),
  dose = round(runif(n, 0, 2), 2)
)
# Families of two parents and three children, whose polygenic effect is in the last sites.
place <- (seq_len(n) - 1) %% 5
more$father <- ifelse(place > 1, as.character(people$id[seq_len(n) - place]), "")
more$mother <- ifelse(place > 1, as.character(people$id[seq_len(n) - place + 1]), "")
within <- matrix(0.5, 5, 5) + diag(5) / 2
within[1, 2] <- within[2, 1] <- 0
relationship <- kronecker(diag(n / 5), within)
for (at in 1:4) {
  own <- people[[sprintf("cg%02d", at)]]
  more[[paste0("paired", at)]] <- round(own + (at - 1) * rnorm(n)[more$pair] + (at - 1) / 2 * rnorm(12)[more$centre], 3)
  more[[paste0("inherited", at)]] <- round(own + at * drop(rnorm(n) %*% chol(relationship)) + 0.3 * more$dose, 3)
}
more$gappy <- replace(more$paired3, seq(1, n, 7), NA)
freeze(more, "more_people")
people <- cbind(people, more[-1])
rows <- function(table, kept, ...) data.frame(..., estimate = table[kept, 1], se = table[kept, 2], row.names = NULL)

# The terms that hold the exposure, in R's order, and their joint test.
trend <- function(levels) as.integer(levels) - 1
formulas <- c(
  "age + sex * bmi", "(age + sex) * bmi", "age * sex * bmi - age:sex:bmi", "age + smoking + smoking:bmi",
  "age + log(bmi)", "log2(age) + log10(bmi)", "log1p(bmi) + sqrt(age)", "age + scale(bmi)", "I(bmi/10) + I(bmi^2)",
  "age + poly(bmi, 3)", "age + bs(bmi, df = 5)", "ns(age, df = 2) + ns(bmi, df = 3)", "trend(smoking) * bmi",
  "factor(centre) + bmi"
)
freeze(each(formulas, function(model) {
  fit <- lm(paste("cg01 ~", model), people)
  design <- model.matrix(fit)
  kept <- grepl("bmi", colnames(design))
  p <- anova(lm(people$cg01 ~ 0 + design[, !kept]), lm(people$cg01 ~ 0 + design))[2, "Pr(>F)"]
  rows(coef(summary(fit)), kept, model, p)
}), "formulas")

mixed <- function(formula, data, term, ...) {
  table <- coef(summary(suppressMessages(lmer(formula, data))))
  rows(table, term, ..., df = table[term, "df"])
}
freeze(each(c("pair", "centre"), function(cluster) each(c(paste0("paired", 1:4), "gappy"), function(site) {
  mixed(sprintf("%s ~ age + sex + bmi + (1 | %s)", site, cluster), people, "bmi", cluster, site)
})), "mixed")
flu <- read.csv(file.path(Sys.getenv("EWASMI_DATA"), "influenza/samples.csv"))
values <- read.csv(file.path(Sys.getenv("EWASMI_DATA"), "influenza/betas.csv.gz"), row.names = 1, nrows = 20)
freeze(each(rownames(values), function(site) {
  flu$y <- unlist(values[site, flu$id])
  mixed(y ~ Age + Gender + Hours.Numeric + Condition + (1 | Subject), flu, c("Hours.Numeric", "Conditionsx"), site)
}), "influenza")
freeze(each(paste0("paired", 1:4), function(site) {
  test <- coef_test(lm(paste(site, "~ age + sex + bmi"), people), "CR2", cluster = people$pair)
  data.frame(site, estimate = test["bmi", "beta"], se = test["bmi", "SE"], df = test["bmi", "df_Satt"])
}), "clustered")

work <- tempdir()
write <- function(table, name) write.table(table, file.path(work, name), row.names = FALSE, col.names = FALSE, quote = FALSE)
write(t(c("dose", "A", "T", people$dose)), "dose")
write(relationship, "kinship")
write(cbind(1, people$age), "covariates")
freeze(each(paste0("inherited", 1:4), function(site) {
  write(people[[site]], "trait")
  system(sprintf("cd %s && gemma -g dose -p trait -k kinship -c covariates -lmm 1 -o fit -silence", work))
  fit <- read.delim(file.path(work, "output/fit.assoc.txt"))
  data.frame(site, estimate = fit$beta, se = fit$se)
}), "gemma")

few <- people[1:14, ]
sites <- t(few[sprintf("cg%02d", 1:20)]) * (1:20) / 10
sites[3, 1:2] <- NA
fit <- eBayes(lmFit(sites, model.matrix(~ age + bmi, few)))
freeze(data.frame(estimate = fit$coefficients[, 3], se = fit$stdev.unscaled[, 3] * sqrt(fit$s2.post), p = fit$p.value[, 3]), "moderated")

fits <- list(
  ill = function(formula) coef(summary(glm(formula, binomial, people, epsilon = 1e-12))),
  weight = function(formula) coef(summary(lm(formula, people))),
  "Surv(days, dead)" = function(formula) coef(summary(coxph(formula, people)))[, -2]
)
freeze(each(names(fits), function(left) each(c("cg01", "cg03", "gappy"), function(site) {
  table <- fits[[left]](as.formula(paste(left, "~ age + sex + smoking +", site)))
  rows(table, site, left, site, p = table[site, 4])
})), "outcomes")
