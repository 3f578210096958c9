PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed
export PATH := $(BIN):$(PATH)
ORACLES := codes counter search summary changes time itemsets association tree_splits forest adaboost

.PHONY: bench demo test bounds lint export readme docs quarto installs

# It installs only what the demo needs, and shows its progress. The notebook's picture is in nbs/images, so nbs is the root.
demo: $(VENV)/.demo
	$(BIN)/jupyter lab $(if $(filter 0,$(shell id -u)),--allow-root) --ServerApp.root_dir=nbs "$(CURDIR)/nbs/tutorials/00_start.ipynb"

$(VENV)/.demo: pyproject.toml
	@echo "Installing contrastmine and JupyterLab into $(VENV). This takes a minute or two, once."
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[lab]"
	touch $@

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal

# Kernels check no index unless told to. The checked code has a cache of its own, so that neither replaces the other.
bounds: $(READY)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(or $(NUMBA_CACHE_DIR),$(abspath $(VENV)))/bounds" \
		$(BIN)/pytest -n 2 --dist loadfile $(wildcard $(ORACLES:%=tests/test_%.py))

lint: $(READY)
	$(BIN)/ruff check nbs tests benchmarks tools
	$(BIN)/ruff format --check nbs tests benchmarks tools
	$(BIN)/ruff check --select F,E402 contrastmine
	$(BIN)/mypy

export: $(READY)
	$(BIN)/ruff format nbs tests benchmarks tools
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

readme: quarto $(READY)
	rm -rf _proc
	PYTHONPATH="$(CURDIR)" $(BIN)/nbdev_readme

docs: readme
	$(BIN)/python -m tools.reference
	PYTHONPATH="$(CURDIR)" $(BIN)/nbdev_docs
	$(BIN)/python -m tools.links

installs: $(READY)
	$(BIN)/python -m tools.installs

# DATA is an optional folder of further tables. aeon and pysubgroup pin older libraries than they need.
bench: $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python -m pip install --quiet --no-deps aeon pysubgroup
	for topic in mining summary explained random_tables layers trust changes timeline reading basket_quality baskets features models trees forest ensembles explorer calls conditions first_answer runtime limits scale; do \
		$(BIN)/python benchmarks/$$topic.py $(if $(DATA),--data "$(DATA)") || exit 1; \
	done
	$(if $(DATA),$(BIN)/python benchmarks/waits.py --data "$(DATA)")

# Without this check nbdev would download Quarto and install it as root.
quarto:
	@command -v quarto >/dev/null || { echo "This needs Quarto on the PATH: see https://quarto.org/docs/get-started/" >&2; exit 1; }

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
