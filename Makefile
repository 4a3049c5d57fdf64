PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint envs/requirements.txt

.PHONY: demo test lint benchmark install

## Run the workflow on a generated cohort of 2,000 sites.
demo: demo/smoking/config.yaml
	$(BIN)/ewasmi run $<
	@echo "The report is $(CURDIR)/demo/smoking/results/report.html"

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 $(PYTEST)

lint: .venv/installed demo/smoking/config.yaml
	$(PIP) --editable '.[lint]'
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint --configfile config/demo_smoking.yaml

## Every speed figure of docs/benchmarks.md.
benchmark: .venv/installed
	for part in bins workflow reading outputs analyses longitudinal; do OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$$part.py || missed=1; done; test -z "$$missed"

install: .venv/installed

.venv/installed: pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ewasmi needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[test]'
	touch $@

demo/smoking/config.yaml: | .venv/installed
	$(BIN)/ewasmi demo $(@D)
