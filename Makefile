VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || uv python find $(VERSION) 2>/dev/null || echo python3)
IS_RIGHT := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")' 2>/dev/null
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary --constraint envs/requirements.txt

.PHONY: demo test lint benchmark install pins venv

## Run the workflow on a generated cohort of 2,000 sites.
demo: demo/smoking/config.yaml
	$(BIN)/ewasmi run $<
	@echo "The report is $(CURDIR)/demo/smoking/results/report.html"

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 $(PYTEST)

lint: demo/smoking/config.yaml
	$(PIP) --editable '.[lint]'
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint --configfile config/demo_smoking.yaml

## Every speed figure of docs/benchmarks.md.
benchmark: install
	for part in bins workflow wide reading outputs analyses longitudinal; do OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$$part.py || missed=1; done; test -z "$$missed"

## Move every library to its latest release.
pins: venv
	$(BIN)/python envs/refresh_pins.py

install: venv
	@$(MAKE) --no-print-directory --silent .venv/installed

## Make .venv, or make it again if it has another Python.
venv:
	@$(BIN)/python $(IS_RIGHT) && exit; \
	$(PYTHON) $(IS_RIGHT) || { \
	    echo "ewasmi needs Python $(VERSION), and found none. Either of these installs it without root:"; \
	    echo "    pip install --user uv && uv python install $(VERSION) && make"; \
	    echo "    conda create --prefix ~/python$(VERSION) python=$(VERSION) && make PYTHON=~/python$(VERSION)/bin/python"; \
	    exit 1; } >&2; \
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml envs/requirements.txt
	@echo "Installing into .venv"
	$(PIP) --editable '.[test]'
	$(BIN)/python -m compileall -q src
	touch $@

demo/smoking/config.yaml: | install
	$(BIN)/ewasmi demo $(@D)
