name: varselr
channels:
  - conda-forge
dependencies:
  - r-base=4.5
  - r-cli
  - r-generics
  - r-insight
  - r-rlang
  # Checks and documentation
  - air
  - pandoc
  - qpdf
  - r-jsonlite
  - r-knitr
  - r-lintr
  - r-pkgdown
  - r-rmarkdown
  # Pinned, as generated files are checked for drift.
  - r-roxygen2=8.1
  - r-testthat
  - r-withr
  - xz
  # Suggested packages: test oracles, benchmark peers and data
  - r-arrow
  - r-bit64
  - r-broom
  - r-callr
  - r-car
  - r-data.table
  - r-dbi
  - r-dplyr
  - r-duckdb
  - r-future
  - r-glmnet
  - r-haven
  - r-leaps
  - r-lme4
  - r-mass
  - r-mgcv
  - r-modeldata
  - r-mumin
  - r-neuralnet
  - r-nnet
  - r-randomforest
  - r-ranger
  - r-statmod
  - r-tibble
