#!/bin/sh
# Builds the static library for Makevars, from `src`. Arguments go to cargo.
set -eu
. rust/find-cargo.sh
set -- --release --locked --manifest-path=rust/Cargo.toml "$@"

# A release tarball has its crates. As CRAN asks, it builds offline on two cores, and writes
# nothing to the home folder.
if [ -f rust/vendor.tar.xz ]; then
  tar -xJf rust/vendor.tar.xz -C rust
  export CARGO_HOME="${PWD}/rust/vendor/.home"
  set -- --offline --jobs 2 \
    --config 'source.crates-io.replace-with="vendor"' \
    --config 'source.vendor.directory="rust/vendor"' "$@"
fi
cargo build --lib "$@"
