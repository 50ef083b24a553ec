PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt $(PIP_FLAGS)

# The tests start hundreds of processes, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest check-package bench

demo: .venv/.installed
	$(BIN)/voxtide demo

# Python compiles only the few modules that are used, where pip would compile them all.
test: PIP_FLAGS = --no-compile
test: .venv/.installed-dev
	$(MAKE) --no-print-directory --jobs=2 lint pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# A file's tests stay in one process, so that its fixtures are made once.
pytest: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile --durations=10

check-package: .venv/.installed-dev
	$(BIN)/pytest --verbose tests/package/installs.py

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[$*]"
	touch $@
