PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test prepare lint wheel-check oracle bench

demo: .venv/runtime-installed
	$(BIN)/mlnsrl run --lang es data/es/example.txt

install: .venv/installed

.venv/runtime-installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed: .venv/runtime-installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# Each of the two processes gets one thread, or torch and BLAS would compete for the cores.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Downloads the parsers and compiles the engine once, instead of once in each test process.
prepare: install
	$(BIN)/mlnsrl prepare

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel-check:
	PYTHON=$(PYTHON) scripts/check_wheel.sh

# Real pracmln, which `make test` and `make bench` compare the engine with once it is here.
oracle: .pracmln/installed

.pracmln/installed: scripts/install_pracmln.sh
	PYTHON=$(PYTHON) scripts/install_pracmln.sh

# make bench WITH="--es spanish.txt --ca catalan.txt --it italian.txt --corpus ancora-dev.zip --timbl a-timbl-model"
bench: install oracle
	$(BIN)/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.large_programs $(TUFFY_SAMPLES)
	$(BIN)/python -m benchmarks.pipeline $(WITH)

include models.mk
