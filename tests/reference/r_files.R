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
