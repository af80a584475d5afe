# Each target sets up what it needs in a local virtual environment. Only Python and Rust must exist.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
FUZZ_TARGETS ?= payloads durations cutoffs
UNSAFE_TESTS := tests/test_take.py tests/test_gather.py tests/test_tables.py tests/test_process.py \
	tests/test_threads.py -k "not (process or threads) or reused or use_each_word"

.PHONY: build demo test coverage docs wheels lint bench fuzz valgrind
.PRECIOUS: $(VENV)/.has-%

$(VENV)/.has-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

build: $(VENV)/.has-demo
	VIRTUAL_ENV="$(CURDIR)/$(VENV)" $(BIN)/maturin develop --release --locked --quiet

demo: build
	$(BIN)/python examples/demo.py

test: $(VENV)/.has-test build
	cargo test --locked --quiet --lib
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

# The Python layer's coverage. For example: make coverage ARGS=tests/test_hash.py
coverage: $(VENV)/.has-coverage build
	$(BIN)/python -m coverage run --branch --source=python/foldwise -m pytest --quiet $(ARGS)
	$(BIN)/python -m coverage html --quiet
	$(BIN)/python -m coverage report --show-missing --skip-covered

# The manual, in site/. A warning, such as a broken link or anchor, fails the build.
docs: $(VENV)/.has-docs build
	$(BIN)/python -m mkdocs build --strict

# It needs micromamba, for other toolchains. For one architecture: make wheels ARGS=x86_64
wheels:
	.ci/build-wheels $(ARGS)

lint: $(VENV)/.has-lint build
	cargo fmt --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest foldwise._core --allowlist .ci/stubtest-allowlist

# For example: make bench ARGS="--case Group --rows 1e6"
bench: $(VENV)/.has-bench build
	$(BIN)/python benches/compare.py $(ARGS)

# Ten minutes for each target. ARGS goes to libFuzzer.
fuzz: $(VENV)/.has-fuzz
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" fuzz/build
	for name in $(FUZZ_TARGETS); do $(BIN)/python fuzz/$$name.py -max_total_time=600 $(ARGS) || exit; done

# CPython and NumPy draw reports of their own, so only bad accesses that pass through the core count.
valgrind: $(VENV)/.has-test build
	cargo test --locked --release --lib \
		--config "target.'cfg(all())'.runner = 'valgrind --quiet --error-exitcode=1'"
	FOLDWISE_FRESH_CASES=10 PYTHONMALLOC=malloc \
		valgrind --quiet --undef-value-errors=no --num-callers=6 --log-file=target/valgrind.log \
		$(BIN)/python -m pytest --quiet $(UNSAFE_TESTS)
	! grep _core.abi3 target/valgrind.log
