# make build            pgoc and pgolab, into target/release
# make sweep            the default experiment
# make test             formatting, lints, the tests, and the gate on code size
# make sweep-nativeaot  the three axes on real NativeAOT
# make test-nativeaot   the tests that need ilc, which comes from NuGet
# make test-slurm       sweeps on a real Slurm of two nodes; needs root
# make test-guides      the guide that changes the code, in a fresh clone
# make bench            measure every figure of docs/results.md again, which takes hours
# make results-page     write that page from the tables in results/
# make prior            train the library prior on corpora/training.toml, and build with it
# make dist             a release archive, into dist
# make size-baseline    accept the code sizes that pgoc now gives

.PHONY: build sweep sweep-nativeaot bench bench-criterion bench-code bench-tiers bench-compiler bench-sweep bench-bisect \
	bench-tools results-page prior dist test test-rust test-python test-guides test-nativeaot test-slurm size-gate \
	size-baseline lint sdk rust python test-tools
# Cargo is parallel already, and the cheap checks should fail first.
.NOTPARALLEL:

PGOLAB = "$${CARGO_TARGET_DIR:-target}/release/pgolab"
PGOC = "$${CARGO_TARGET_DIR:-target}/release/pgoc"
VENV_PYTHON = "$$(scripts/ensure-python.sh)/bin/python"
PYTHON_MODULE = $(VENV_PYTHON) -m
# There are no doc tests, and looking for them takes a while.
RUST_TESTS = cargo test --release --locked --workspace --lib --bins --tests

build: rust sdk
	cargo build --release --locked --workspace

sweep: build
	$(PGOLAB) sweep corpora/default.toml

sweep-nativeaot: build
	$(PGOLAB) sweep corpora/nativeaot.toml

bench: bench-sweep bench-compiler bench-bisect bench-tools
	$(VENV_PYTHON) bench/experiments.py
	$(MAKE) results-page

results-page: python
	$(VENV_PYTHON) bench/results_page.py > docs/results.md.new && mv docs/results.md.new docs/results.md

bench-criterion: build
	cargo bench --locked --workspace --bench speed

bench-compiler: build python
	$(VENV_PYTHON) bench/compiler_speed.py

bench-code: build python
	$(VENV_PYTHON) bench/experiments.py versus

bench-tiers: build python bench-tools
	$(VENV_PYTHON) bench/experiments.py mono transitions tiering

bench-sweep: build python bench-tools
	$(VENV_PYTHON) bench/first_sweep.py
	$(VENV_PYTHON) bench/sweep_speed.py

bench-bisect: build python
	$(VENV_PYTHON) bench/bisect_trials.py

bench-tools:
	@scripts/ensure-bench-tools.sh

prior: build python
	$(VENV_PYTHON) scripts/train_prior.py --pgoc $(PGOC)
	cargo build --release --locked --workspace

dist: rust
	cargo build --release --locked --workspace
	scripts/dist.sh "$${CARGO_TARGET_DIR:-target}/release" dist

# The Python tests keep only one core busy, so they run beside the Rust ones.
test: rust sdk python test-tools lint build
	$(RUST_TESTS) --no-run
	$(MAKE) test-python & python=$$!; $(MAKE) test-rust; status=$$?; wait $$python && exit $$status
	$(MAKE) size-gate
	@echo "Left out: 'make test-nativeaot', which needs ilc, and 'make test-guides', which builds a second clone."

# The build comes first because the harness's tests run pgoc.
test-rust: build test-tools
	$(RUST_TESTS)

# The notebooks, the report's page and the guides.
test-python: build python test-tools
	PGOLAB=$(PGOLAB) PGOLAB_BROWSER="$$(scripts/ensure-test-tools.sh)" $(PYTHON_MODULE) pytest

test-guides: build python
	PGOLAB=$(PGOLAB) $(PYTHON_MODULE) pytest -m builds_a_clone

test-nativeaot: build test-tools
	cargo test --release --locked --workspace --test sweep -- --ignored nativeaot::

SLURM_TESTS = cargo test --release --locked --workspace --test sweep

# There is no network where the tests run, so they are built first.
test-slurm: build
	@scripts/ensure-slurm.sh
	$(SLURM_TESTS) --no-run
	scripts/with-slurm.sh $(SLURM_TESTS) --offline -- --ignored --test-threads=1 slurm::

SIZE_GATE = $(PGOLAB) gate .ci/gate.toml --metrics code-size

size-gate: build
	$(SIZE_GATE) --baseline .ci/size-baseline || \
		{ echo "If the change is meant, run 'make size-baseline' and commit .ci/size-baseline." >&2; exit 1; }

size-baseline: build
	$(SIZE_GATE) --save-baseline .ci/size-baseline

lint: rust python
	@scripts/require-rust.sh rustfmt clippy
	cargo fmt --all --check
	$(PYTHON_MODULE) ruff format --no-cache --check
	$(PYTHON_MODULE) ruff check --no-cache
	$(PYTHON_MODULE) mypy --cache-dir "$$(scripts/ensure-python.sh)/mypy-cache"
	cargo clippy --release --locked --workspace --all-targets -- --deny warnings

sdk:
	@scripts/ensure-sdk.sh >/dev/null

rust:
	@scripts/require-rust.sh

python:
	@scripts/ensure-python.sh >/dev/null

test-tools:
	@scripts/ensure-test-tools.sh >/dev/null
