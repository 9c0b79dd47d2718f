# Writes inst/AUTHORS: the authors and licence of each crate that a release tarball bundles.
metadata <- system(
  "cargo metadata --format-version 1 --locked --manifest-path src/rust/Cargo.toml",
  intern = TRUE
)
crates <- jsonlite::fromJSON(metadata)$packages
crates <- crates[!is.na(crates$source), ]
crates <- crates[order(crates$name, crates$version, method = "radix"), ]
authors <- vapply(crates$authors, function(names) toString(sub(" *<.*", "", names)), "")
authors <- ifelse(nzchar(authors), authors, paste("the authors of", crates$name))
writeLines(
  c(
    "The release tarball bundles these Rust crates in src/rust/vendor.tar.xz, with any licence",
    "files that they ship. Each is the copyright of its authors, under the licence in brackets.",
    "",
    paste0(crates$name, " ", crates$version, " (", crates$license, "): ", authors)
  ),
  "inst/AUTHORS"
)
