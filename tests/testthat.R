library(testthat)
library(varselr)

test_check("varselr")
