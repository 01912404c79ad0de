PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run test lint bench

# Extra arguments go in ARGS, as in: make run ARGS="study=pose"
run: .venv/installed-run
	$(BIN)/matesweep run $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest $(ARGS)

# mypy cannot see setuptools' package-dir mapping, so it checks a folder of links.
lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .mypy/matesweep
	for folder in runner tasks analysis; do ln -sfn ../../$$folder .mypy/matesweep/$$folder; done
	$(BIN)/mypy -p matesweep

# BENCH names a script of tests/benchmarks.
BENCH ?= search
bench: .venv/installed-bench
	$(BIN)/python tests/benchmarks/$(BENCH).py $(ARGS)

$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null || { echo "matesweep needs $(PYTHON). Install it, or give its path as PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".$(if $(filter run,$*),,[$*])"
	touch $@
