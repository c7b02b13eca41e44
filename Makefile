# Each target sets up what it needs in .venv. PYTHON=python3.12 picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin
CORE := src/dumpview/numtext/c
PYTHON_HEADERS = $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')
# Python's calling convention has unused parameters, and its tables end in {NULL}.
STRICT := -std=gnu11 -O2 -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers

.PHONY: demo test test-all lint lint-viewer installs msprof-analyze fuzz bench samples perfetto

demo: .venv/installed
	$(BIN)/dumpview parse samples/dump.bin

# An install goes on without the compiled core. The tests must not, unless DUMPVIEW_PURE=1 asks for that.
test: .venv/installed-dev
	test "$$DUMPVIEW_PURE" = 1 || $(BIN)/python -c 'import dumpview.numtext._speedups'
	$(BIN)/python -m compileall -q src  # as an install does; the tests start many processes
	$(BIN)/python -m pytest -q -n auto -m "not long"

test-all: test .venv/installed-torch
	$(BIN)/python -m pytest -q -n auto -m long
	$(MAKE) installs

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	for file in $(CORE)/*.c; do $(CC) $(STRICT) -I"$(PYTHON_HEADERS)" -c $$file -o /dev/null || exit; done
	$(CC) $(STRICT) -shared -fPIC -pthread src/dumpview/pti/recorder/*.c -o /dev/null
	$(CC) $(STRICT) -shared -fPIC src/dumpview/pti/recorder/guard/*.c -o /dev/null

# Needs Node, which nothing else does.
lint-viewer: node_modules/.package-lock.json
	node_modules/.bin/tsc
	node_modules/.bin/biome check --error-on-warnings

installs:
	$(PYTHON) scripts/check_installs.py

# CAPTURES is a folder of captures with the vendor's exports, which are not part of the project.
msprof-analyze: .venv/installed
	$(BIN)/python scripts/check_msprof_analyze.py $(CAPTURES)

# Needs Chromium.
perfetto: .venv/installed-dev
	$(BIN)/python -m pip install -q --disable-pip-version-check viztracer
	$(BIN)/python scripts/check_perfetto.py

# Needs GCC's sanitizers, on Linux.
FUZZ_SECONDS ?= 20
fuzz: .venv/installed-dev
	$(BIN)/python scripts/fuzz_speedups.py $(FUZZ_SECONDS) $(FUZZ_SEED)

bench: .venv/installed
	$(BIN)/python benchmarks/run.py $(SUITES)

samples: .venv/installed
	$(BIN)/python scripts/make_samples.py
	$(BIN)/python scripts/make_picture.py

# The folder is listed so that a deleted file counts as a change.
.venv/installed: pyproject.toml setup.py $(CORE) $(wildcard $(CORE)/*)
	$(PYTHON) -m venv .venv
	rm -f $(CORE)/../_speedups.*so
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/installed
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

# Only the tests of `trace` need it.
.venv/installed-torch: | .venv/installed-dev
	$(BIN)/python -m pip install -q --disable-pip-version-check torch==2.13.0
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
