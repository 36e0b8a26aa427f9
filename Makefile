PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-cluster lint

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[test,benchmark]"
	touch $@

demo: setup
	$(BIN)/phenoray run experiments/demo.yaml --out results/demo --overwrite

test: setup
	$(BIN)/python -m pytest --ignore tests/cluster

test-cluster: setup
	$(BIN)/python -m pytest tests/cluster

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
