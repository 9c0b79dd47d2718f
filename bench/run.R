# Times whole calls beside their peers, after checking that the answers agree.
# Usage: Rscript bench/run.R [pattern], where the pattern picks jobs by name.

library(varselr)
source("bench/harness.R")
source("bench/data.R")
for (file in list.files("bench", "^jobs-", full.names = TRUE)) {
  source(file)
}
