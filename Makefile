PYTHON ?= python3
VENV := .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
OLDEST := .venv-oldest

.PHONY: demo test test-oldest lint docs bench oracles

demo: $(VENV)/.core
	$(BIN)/lineal fit janka "hardness ~ dens"

# Each worker has a core, so BLAS threads would only wait for one another.
test test-oldest: export OPENBLAS_NUM_THREADS = 1

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

# The same tests on the oldest libraries allowed, less those that need a browser or print as one
# version of pandas does.
test-oldest: $(OLDEST)/.test
	$(OLDEST)/$(SCRIPTS)/python -m pytest -q -n auto --maxprocesses 4 tests -m "not browser" \
		--deselect tests/test_docs.py::test_examples

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# R's peers run too if Rscript is on the PATH, or micromamba is there to fetch it.
R_HOME_DIR := $(abspath $(VENV))/r
RSCRIPT ?= $(or $(shell command -v Rscript),$(R_HOME_DIR)/bin/Rscript)
bench: $(VENV)/.bench
	[ -x "$(RSCRIPT)" ] || ! command -v micromamba || micromamba create -y -q -p $(R_HOME_DIR) \
		-c conda-forge r-base r-car r-sandwich r-lmtest r-emmeans r-broom r-arm r-fixest r-jsonlite \
		r-aer r-estimatr r-marginaleffects
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE RSCRIPT="$(RSCRIPT)" \
		$(BIN)/python benchmarks/run.py $(SUBJECTS) --json $(VENV)/benchmarks.json

# Rewrites tests/expected. Needs R with car, sandwich, lmtest, emmeans, broom, arm, jsonlite,
# fixest, AER, estimatr and marginaleffects.
oracles:
	Rscript tests/oracle/make_data.R
	for script in $(filter-out %/common.R %/make_data.R,$(wildcard tests/oracle/*.R)); do \
		Rscript $$script || exit 1; done

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(OLDEST)/.test: pyproject.toml tests/oldest.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/$(SCRIPTS)/python -m pip install --quiet --constraint tests/oldest.txt --editable ".[test]"
	touch $@
