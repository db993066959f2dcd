PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests start many interpreters, and each would otherwise compile treebench again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint results docs

demo: .venv/.installed
	$(BIN)/python run.py

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow

results: .venv/.installed
	$(BIN)/python scripts/results.py

docs: .venv/.installed
	$(BIN)/python scripts/api_reference.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit( \
		"treebench needs Python 3.11, 3.12 or 3.13, and $(PYTHON) is %d.%d. " % sys.version_info[:2] \
		+ "Name another, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[report]'
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.installed
