PYTHON ?= python3
BIN := .venv/bin

.PHONY: install train test test-slow docs

train: .venv/requirements.txt
	$(BIN)/python main.py --model MLP --scale_legs 1.2 $(ARGS)

install: .venv/requirements.txt

test: .venv/requirements-test.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

test-slow: .venv/requirements-test.txt
	$(BIN)/pytest -q -n 2 -m slow $(ARGS)

docs: .venv/requirements.txt
	$(BIN)/python -m docs.make_options

# A copy of each list marks it as installed. Once .venv has a Python, that one is used.
.venv/%.txt: %.txt $(BIN)/python
	@$$(test -x $(BIN)/python && echo $(BIN)/python || echo $(PYTHON)) install.py $<
	@cp $< $@

.venv/requirements-test.txt: .venv/requirements.txt

# install.py makes it, and reports it if it has gone.
$(BIN)/python: ;
