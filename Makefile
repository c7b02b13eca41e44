# Each target sets up what it needs in .venv. PYTHON=python3.12 picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lint-viewer installs bench samples

demo: .venv/installed
	$(BIN)/dumpview parse samples/dump.bin

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node, which nothing else does.
lint-viewer: node_modules/.package-lock.json
	node_modules/.bin/tsc
	node_modules/.bin/biome check --error-on-warnings

installs:
	$(PYTHON) scripts/check_installs.py

bench: .venv/installed
	$(BIN)/python benchmarks/run.py $(SUITES)

samples: .venv/installed
	$(BIN)/python scripts/make_samples.py
	$(BIN)/python scripts/make_picture.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
