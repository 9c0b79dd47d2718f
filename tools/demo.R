# Which of 73 features of a house explain its price? The data are 2,930 sales in Ames, Iowa,
# collected by Dean De Cock, from the modeldata package.
library(varselr)

seconds <- system.time(path <- vs_forward(log(Sale_Price) ~ ., modeldata::ames, criterion = "BIC"))
print(path)
cat("\nThe search took", round(1000 * seconds[["elapsed"]]), "ms.\n\n")
print(vs_vif(path))
