PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: demo test lint benchmark figures results starter

demo: .venv/.base
	@$(BIN)/wetread read $$($(BIN)/python scripts/example_paths.py)

test: .venv/.dev
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.dev
	$(BIN)/python benchmarks/speed.py $(DATA)

figures: .venv/.dev
	$(BIN)/python benchmarks/figures.py $(DATA)

results: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/recipes.sh $(DATA) build/results

starter: .venv/.dev
	$(BIN)/python scripts/gather_not_radiology.py build/not-radiology
	$(BIN)/wetread train $(DATA)/roco $(DATA)/iu-xray $(DATA)/nih --recipe starter -o build/starter
	cp build/starter/* src/wetread/model/starter/

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[train,models,serve,pacs,ray,dev]"
	@touch $@ .venv/.base
