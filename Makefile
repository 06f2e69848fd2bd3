PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
HOST ?= 127.0.0.1
PORT ?= 8000

.PHONY: run test examples lint format openapi test-system bench bench-scaling bench-load fuzz soak

run: $(VENV)/.run
	$(BIN)/treeaudit serve --host $(HOST) --port $(PORT)

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

examples: $(VENV)/.run
	$(BIN)/python examples/make_examples.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

openapi: $(VENV)/.run
	$(BIN)/python openapi/generate.py

# Needs PostgreSQL, Redis and Chromium on the machine. .ci/run shows how to install them.
test-system: $(VENV)/.dev .venv-mlflow/.installed
	$(BIN)/pytest -q -m system

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.peers

bench-scaling: $(VENV)/.dev
	$(BIN)/python -m benchmarks.scaling

bench-load: $(VENV)/.dev
	$(BIN)/python -m benchmarks.load

soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak

fuzz: $(VENV)/.dev
	FUZZ_ROUNDS=3000 $(BIN)/pytest -q -n 2 tests/core/test_fuzz.py tests/service/test_openapi.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ $(VENV)/.run

# MLflow pins many packages, so its server gets an environment of its own.
.venv-mlflow/.installed:
	$(PYTHON) -m venv .venv-mlflow
	.venv-mlflow/bin/pip install -q 'mlflow==3.18.*' 'scikit-learn==1.9.*' 'skops==0.16.*'
	touch $@
