# CatBoost has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint install lock reference papers peers

run: install
	$(BIN)/diabfw run recipes/cnn_lstm_rf.toml

test: $(VENV)/.tested
	$(BIN)/pytest --numprocesses auto

lint: $(VENV)/.tested
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: install
	$(BIN)/diabfw plugins reference --package diabfw > docs/reference.md
	$(BIN)/diabfw plugins schema --package diabfw > docs/recipe.schema.json
	$(BIN)/diabfw plugins interface > docs/interface.md

papers: install
	$(BIN)/diabfw reproduce --out runs/reproduce --overwrite
	$(BIN)/python scripts/publish_papers.py runs/reproduce

install: $(VENV)/.installed

$(VENV)/.installed: .python-version pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

$(VENV)/.tested: $(VENV)/.installed requirements-test.txt
	$(BIN)/pip install --quiet --no-deps --requirement requirements-test.txt
	touch $@

# For benchmarks/ alone. They want different versions of the same libraries, and some of Python.
PYTHON_FOR_OLDER_PEERS ?= python3.11
peers:
	for name in peers autogluon pycaret hazardous fasterrisk; do \
	  python=$$([ $$name = peers ] && echo $(PYTHON) || echo $(PYTHON_FOR_OLDER_PEERS)); \
	  $$python -m venv .venv-$$name && .venv-$$name/bin/pip install --requirement benchmarks/peers/$$name.in || exit; \
	done

# One file pins every platform.
LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version $(shell cat .python-version) --no-header --no-annotate
lock:
	$(LOCK) --extra test --output-file requirements-test.txt
	$(LOCK) --constraint requirements-test.txt --output-file requirements.txt
