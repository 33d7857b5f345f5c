PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export REWARDSMITH_DATA ?= $(abspath ../shared/data)

.PHONY: install demo public test lint bench

install: $(VENV)/.installed

demo: install
	$(BIN)/rewardsmith build dataset_cards/sample/recipe.yaml --out releases

public: install
	$(BIN)/rewardsmith build dataset_cards/public/recipe.yaml --out releases

test: $(VENV)/.installed-dev
	$(BIN)/pytest

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks

$(VENV)/.installed: pyproject.toml setup.py constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml setup.py constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[$*]'
	touch $@ $(VENV)/.installed
