# Writes the files that test_r_data.py reads. Run it in this folder; it needs haven and bit64.
ids <- c("007", "S-2", "S3", "S4")
beta <- matrix((1:12) / 16, 3, byrow = TRUE, dimnames = list(sprintf("cg%08d", 1:3), ids))
pheno <- data.frame(id = ids, age = c(31, NA, 58, 44))

meanings <- pheno
meanings$drinks <- haven::labelled_spss(c(2, 96, 11.5, 30), c(Refused = 96), na_values = 96)
meanings$hours <- haven::labelled_spss(c(7.5, -1, -3, 9), na_range = c(-Inf, -1))
meanings$income <- haven::labelled(c(3, 1, 2, 1), c(High = 3, Low = 1, Middle = 2))
meanings$chip <- bit64::as.integer64(c("9007199254740993", NA, "204100000012", "-5"))
meanings$scaled <- scale(c(1, 2, 3, NA))
meanings$smoking <- addNA(factor(c("never", NA, "current", "former"), c("never", "former", "current")))
meanings$stage <- ordered(c("late", "early", "mid", "mid"), c("early", "mid", "late"))
meanings$drawn <- as.Date(c("1970-01-11", NA, "1969-12-31", "2019-04-28"))
meanings$years <- factor(c(31, 47, 58, 44))
saveRDS(meanings, "meanings.rds")

study <- list(title = "Wave 2", data = list(beta = beta, pheno = pheno))
logit <- compiler::cmpfun(function(p) log(p / (1 - p)))
fit <- lm(age ~ 1, pheno)
save(logit, fit, study, file = "workspace.RData", compress = "xz")
