PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint export

demo: $(READY)
	$(BIN)/jupyter lab nbs/tutorials/00_start.ipynb

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check nbs tests benchmarks
	$(BIN)/ruff format --check nbs tests benchmarks
	$(BIN)/ruff check --select F,E402 contrastmine
	$(BIN)/mypy

export: $(READY)
	$(BIN)/ruff format nbs tests benchmarks
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
