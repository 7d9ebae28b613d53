# Needs Python 3.11 or newer. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt $(PIP_FLAGS)
# Each worker loads its own models, so memory bounds their number.
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

# Without bytecode on disk, every process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint extras

demo: .venv/installed
	$(BIN)/python app.py

test: .venv/installed-test
	$(PYTEST)

quick: .venv/installed-test
	$(PYTEST) -m "not slow"

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# llama-cpp-python is built from source, which needs a C++ compiler and about ten minutes.
extras: .venv/installed
	$(INSTALL) --editable ".[llamacpp,ray,xgboost]"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --group $*
	touch $@
