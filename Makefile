PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test test-slow

train: .venv/requirements.txt
	$(BIN)/python main.py --model MLP --scale_legs 1.2 $(ARGS)

test: .venv/requirements.txt .venv/requirements-test.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

test-slow: .venv/requirements.txt .venv/requirements-test.txt
	$(BIN)/pytest -q -n 2 -m slow $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A copy of each list marks it as installed.
.venv/%.txt: %.txt | $(BIN)/python
	$(BIN)/python -m pip install -r $<
	cp $< $@
