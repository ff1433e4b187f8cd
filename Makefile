PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv-oldest
# Between them, these use every dependency. The whole suite would take too long a second time.
OLDEST_TESTS := tests/test_notebook.py tests/test_saved_models.py tests/network/test_solvers.py \
	$(addprefix tests/cli/test_,train.py predict.py export.py) \
	$(addprefix tests/reading/test_,reading.py exports.py round_trip.py table.py workbooks.py) \
	$(addprefix tests/estimators/test_,frames.py pickles.py) tests/playground/test_server.py \
	tests/expressions/test_own_formulas.py \
	tests/reading/test_formats.py::test_a_delta_table_whose_early_log_is_in_a_checkpoint

.PHONY: run test test-oldest lint benchmark

run: .venv/installed
	$(BIN)/moonlet train examples/penguins.csv --target species --out penguins.moonlet

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest --numprocesses 2 $(OLDEST_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-bench
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed

# Each floor in pyproject.toml becomes a pin. pandas and PyArrow have none, so they are Colab's.
$(OLDEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(OLDEST)/floors.txt
	$(OLDEST)/bin/pip install --quiet --no-compile --constraint $(OLDEST)/floors.txt \
		--editable ".[onnx,playground]" pandas==2.2.2 pyarrow==18.1.0 \
		httpx hypothesis onnxruntime openpyxl pytest pytest-xdist xlwt
	touch $@
