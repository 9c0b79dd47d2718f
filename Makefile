# Needs micromamba and Rust. Everything that it installs or builds goes under .build.
BUILD := $(CURDIR)/.build
ENV := $(BUILD)/env
DIST := $(BUILD)/dist
RUN := micromamba run -p "$(ENV)"
CARGO := $(RUN) cargo
MANIFEST := --manifest-path src/rust/Cargo.toml
TARBALL := varselr_$(shell sed -n 's/^Version: //p' DESCRIPTION).tar
VENDOR := varselr/src/rust/vendor.tar.xz

export CARGO_TARGET_DIR ?= $(BUILD)/target
export R_LIBS := $(BUILD)/library$(if $(R_LIBS),:$(R_LIBS))
export LANG := C.UTF-8

.PHONY: install demo test bench breadth rates document format lint drift dist check site

$(ENV)/.ready: environment.yml
	micromamba create --yes --quiet --prefix "$(ENV)" --file environment.yml
	mkdir -p "$(BUILD)/library"
	touch "$@"

install: $(ENV)/.ready
	$(RUN) R CMD INSTALL --library="$(BUILD)/library" .

demo: install
	$(RUN) Rscript tools/demo.R

test: install
	$(CARGO) test $(MANIFEST) --locked --package varselr-core
	NOT_CRAN=true OPENBLAS_NUM_THREADS=1 $(RUN) Rscript tools/test.R

# `make bench JOBS=logistic` runs the jobs whose names match.
bench: install
	$(RUN) Rscript bench/run.R "$(JOBS)"

breadth: install
	$(RUN) Rscript bench/breadth.R "$(JOBS)"

rates: install
	$(RUN) Rscript bench/rates.R

# Rewrites R/extendr-wrappers.R, NAMESPACE, man and inst/AUTHORS.
document: $(ENV)/.ready
	cd src && $(RUN) env R_HOME="$(ENV)/lib/R" LD_LIBRARY_PATH="$(ENV)/lib/R/lib" \
	  cargo run --release --locked --manifest-path rust/Cargo.toml --bin document
	$(MAKE) install
	$(RUN) Rscript -e 'roxygen2::roxygenise(load_code = "installed")'
	$(RUN) Rscript tools/credits.R

format: $(ENV)/.ready
	cargo fmt $(MANIFEST) --all
	$(RUN) air format .

lint: install
	cargo fmt $(MANIFEST) --all --check
	$(CARGO) clippy $(MANIFEST) --locked --workspace --all-targets -- -D warnings
	$(RUN) air format --check .
	$(RUN) Rscript tools/layers.R
	$(RUN) Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)'

drift: document
	git add --intent-to-add man
	git diff --exit-code -- R/extendr-wrappers.R NAMESPACE DESCRIPTION man inst/AUTHORS

# The release tarball, which installs with no network. CRAN takes up to 10 MB.
dist: $(ENV)/.ready
	rm -rf "$(DIST)" && mkdir -p "$(DIST)/$(dir $(VENDOR))"
	cargo vendor $(MANIFEST) --locked --quiet "$(DIST)/vendor" > /dev/null
	cd "$(DIST)" && tar -c --owner=0 --group=0 vendor | $(RUN) xz -9e > $(VENDOR)
	cd "$(DIST)" && $(RUN) R CMD build --compression=none "$(CURDIR)"
	cd "$(DIST)" && tar -rf $(TARBALL) --owner=0 --group=0 $(VENDOR) && gzip -9 $(TARBALL)
	cd "$(DIST)" && rm -rf vendor varselr && test "$$(wc -c < $(TARBALL).gz)" -lt 10000000

# CRAN's checks, less those that fail without a network.
check: dist
	cd "$(DIST)" && _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false \
	  $(RUN) env -u CARGO_TARGET_DIR R CMD check --as-cran --no-manual $(TARBALL).gz
	$(RUN) Rscript tools/check-log.R "$(DIST)/varselr.Rcheck/00check.log"

# pkgdown downloads its scripts, and does not render the pages under docs.
site: install
	$(RUN) Rscript -e 'pkgdown::build_site(install = FALSE)'
	mkdir -p "$(BUILD)/site/docs"
	for page in speed error-rates saved-format release; do \
	  $(RUN) pandoc -s -f gfm -M pagetitle=$$page -V maxwidth=64em docs/$$page.md \
	    -o "$(BUILD)/site/docs/$$page.html"; \
	done
