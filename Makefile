PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DATA ?= ../shared/data

.PHONY: demo test test-heavy lint format gate profiles constraints clean

demo: $(READY)
	$(BIN)/python -m scripts.demo

test: $(READY)
	$(BIN)/pytest -m "not heavy"

test-heavy: $(READY)
	$(BIN)/pytest -m heavy

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

gate: $(READY)
	$(BIN)/modeller check

profiles: $(READY)
	$(BIN)/python -m scripts.build_profiles --data $(DATA)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@

# Pin whatever is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

clean:
	rm -rf $(VENV) build dist
