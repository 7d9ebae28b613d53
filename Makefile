# Everything is installed into .venv, with the first Python that `requires-python` allows, or with PYTHON.
SUITS := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	if $$name $(SUITS); then echo $$name; break; fi; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt $(PIP_FLAGS)
# Each worker loads its own models, so memory bounds their number.
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

# Without bytecode on disk, every process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(PATH):$(CURDIR)/.venv/litellm/bin

.PHONY: demo test quick lint extras site schema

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

site: .venv/installed-docs
	$(BIN)/python docs/gather_pages.py
	$(BIN)/zensical build --strict

schema: .venv/installed
	$(BIN)/python -c "from icem_guard.guard.definition.schema import *; print(json_schema(), end='')" > docs/guard.schema.json

# llama-cpp-python is built from source, which needs a C++ compiler and about ten minutes.
extras: .venv/installed .venv/installed-litellm
	$(INSTALL) --editable ".[llamacpp,ray,xgboost]"

# The gateway that the service is tested behind. It pins its own libraries, so it has its own environment.
.venv/installed-litellm: .venv/installed-test
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/litellm
	$(BIN)/uv pip install --quiet --python .venv/litellm "litellm[proxy]==1.108.22"
	touch $@

.venv/installed: pyproject.toml constraints.txt
	@$(or $(PYTHON),false) $(SUITS) || { \
		echo "ICEM Guard needs Python 3.11, 3.12 or 3.13. Install one, or name it: make PYTHON=/path/to/python" >&2; \
		exit 1; }
	@# A failed install may have left a .venv on an unsuitable Python.
	test ! -e $(BIN)/python || $(BIN)/python $(SUITS) || $(PYTHON) -m venv --clear .venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --group $*
	touch $@
