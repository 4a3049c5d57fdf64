# Writes the R files that tests/io reads. From the project's root: Rscript tests/reference/r_files.R
folder <- "tests/io/data"
betas <- matrix((1:12) / 16, 3, 4, byrow = TRUE)
dimnames(betas) <- list(sprintf("cg%08d", 1:3), c("007", "S-2", "S3", "S4"))
betas[2, 3] <- NA
pheno <- data.frame(
  age = c(31L, NA, 58L, 44L),
  bmi = c(21.5, 30.25, NA, 27),
  smoking = factor(c("never", "current", NA, "former"), levels = c("never", "former", "current")),
  case = c(TRUE, FALSE, NA, TRUE),
  town = c("Malm\u00f6", NA, "Leeds", "Leeds"),
  row.names = colnames(betas)
)
tibble <- data.frame(id = colnames(betas), pheno, row.names = NULL)
class(tibble) <- c("tbl_df", "tbl", "data.frame")

saveRDS(betas, file.path(folder, "matrix.rds"))
saveRDS(t(betas), file.path(folder, "transposed.rds"), compress = "xz")
saveRDS(as.data.frame(betas), file.path(folder, "frame.rds"))
saveRDS(unname(betas), file.path(folder, "unnamed.rds"))
saveRDS(pheno, file.path(folder, "pheno.rds"))
saveRDS(tibble, file.path(folder, "tibble.rds"))
save(betas, pheno, file = file.path(folder, "both.RData"))
doubled <- 2 * betas
save(betas, doubled, file = file.path(folder, "two_matrices.RData"))
write.table(betas, file.path(folder, "write_table.txt"))
write.csv2(betas, file.path(folder, "write_csv2.csv"))

# These need the packages haven and bit64.
people <- data.frame(id = colnames(betas), age = c(31, NA, 58, 44))
meanings <- people
meanings$drinks <- haven::labelled_spss(c(2, 96, 11.5, 30), c(Refused = 96), na_values = 96)
meanings$hours <- haven::labelled_spss(c(7.5, -1, -3, 9), na_range = c(-Inf, -1))
meanings$income <- haven::labelled(c(3, 1, 2, 1), c(High = 3, Low = 1, Middle = 2))
meanings$chip <- bit64::as.integer64(c("9007199254740993", NA, "204100000012", "-5"))
meanings$scaled <- scale(c(1, 2, 3, NA))
meanings$smoking <- addNA(factor(c("never", NA, "current", "former"), c("never", "former", "current")))
meanings$stage <- ordered(c("late", "early", "mid", "mid"), c("early", "mid", "late"))
meanings$drawn <- as.Date(c("1970-01-11", NA, "1969-12-31", "2019-04-28"))
meanings$years <- factor(c(31, 47, 58, 44))
saveRDS(meanings, file.path(folder, "meanings.rds"))

study <- list(title = "Wave 2", data = list(beta = replace(betas, 8, 7 / 16), pheno = people))
logit <- compiler::cmpfun(function(p) log(p / (1 - p)))
adder <- (function(by) function(x) x + by)(1)
average <- mean
nested <- compiler::cmpfun(eval(bquote(function(x) .(logit)(x))))
fit <- lm(age ~ 1, people)
bytes <- structure(as.raw(1:3), unit = "byte")
counts <- table(people$id, people$id)
save(logit, adder, average, nested, fit, bytes, counts, study, file = file.path(folder, "workspace.RData"), compress = "xz")
