PYTHON ?= python3
# For a smaller, CPU-only or otherwise particular build: make setup TORCH='torch==2.13.0'
TORCH ?= torch
BIN := .venv/bin
ifneq ($(wildcard ../shared/data),)
export REFERENCE_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo setup test lint bench screenshots

demo: .venv/base.stamp
	$(BIN)/evalsuite demo

setup: .venv/generation.stamp .venv/dev.stamp

test: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: setup
	$(BIN)/python -m benchmarks all

screenshots: setup
	$(BIN)/python docs/screenshots.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "evalsuite needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml requirements/base.txt | $(BIN)/python
	@echo "Installing evalsuite into .venv (a minute or two, once)"
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

.venv/dev.stamp: requirements/dev.txt .venv/base.stamp
	$(BIN)/python -m pip install --quiet -r requirements/base.txt -r requirements/dev.txt
	@touch $@

.venv/generation.stamp: requirements/generation.txt .venv/base.stamp
	$(BIN)/python -m pip install --quiet '$(TORCH)' -r requirements.txt
	-$(BIN)/python -m generation.language.install
	@touch $@
