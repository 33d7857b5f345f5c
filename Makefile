PYTHON ?= python3
VENV ?= .venv
STUDY ?= study/out
BIN := $(VENV)/bin
export REWARDSMITH_DATA ?= $(abspath ../shared/data)

.PHONY: install demo data public test test-system faults lint bench study

install: $(VENV)/.installed

demo: install
	$(BIN)/rewardsmith build dataset_cards/sample/recipe.yaml --out releases

data: install
	$(BIN)/python -m public_data
	$(BIN)/python -m public_data.recorded dataset_cards/public/recorded_errors.jsonl

public: data
	$(BIN)/rewardsmith build dataset_cards/public/recipe.yaml --out releases

# One thread each, as two torch processes on the same cores slow each other fivefold.
test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/unit tests/pipelines

test-system: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/system

faults: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -m "" tests/system

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks

study: $(VENV)/.installed-train
	$(BIN)/python -m study --out $(STUDY)

$(VENV)/.installed: pyproject.toml setup.py constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml setup.py constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[$*]'
	touch $@ $(VENV)/.installed
