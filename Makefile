# Needs micromamba and Rust. Everything that it installs or builds goes under .build.
BUILD := $(CURDIR)/.build
ENV := $(BUILD)/env
RUN := micromamba run -p "$(ENV)"
CARGO := $(RUN) cargo
MANIFEST := --manifest-path src/rust/Cargo.toml

export CARGO_TARGET_DIR ?= $(BUILD)/target
export R_LIBS := $(BUILD)/library$(if $(R_LIBS),:$(R_LIBS))
export LANG := C.UTF-8

.PHONY: install demo test bench document format lint drift check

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
	NOT_CRAN=true $(RUN) Rscript tools/test.R

# `make bench JOBS=logistic` runs the jobs whose names match.
bench: install
	$(RUN) Rscript bench/run.R "$(JOBS)"

# Rewrites R/extendr-wrappers.R, NAMESPACE and man.
document: $(ENV)/.ready
	DEBUG=true $(MAKE) install
	$(RUN) Rscript -e 'roxygen2::roxygenise(load_code = "installed")'

format: $(ENV)/.ready
	cargo fmt $(MANIFEST) --all
	$(RUN) air format .

lint: install
	cargo fmt $(MANIFEST) --all --check
	$(CARGO) clippy $(MANIFEST) --locked --workspace --all-targets -- -D warnings
	$(RUN) air format --check .
	$(RUN) Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)'

drift: document
	git add --intent-to-add man
	git diff --exit-code -- R/extendr-wrappers.R NAMESPACE DESCRIPTION man

check: $(ENV)/.ready
	cd "$(BUILD)" && rm -f varselr_*.tar.gz && $(RUN) R CMD build "$(CURDIR)"
	cd "$(BUILD)" && $(RUN) R CMD check --no-manual varselr_*.tar.gz
	! grep -E '^Status:.*(ERROR|WARNING)' "$(BUILD)/varselr.Rcheck/00check.log"
