# make build   pgoc and pgolab, into target/release
# make sweep   the default experiment over the whole corpus
# make test    formatting, lints, every test, and the gate on code size
# make sweep-nativeaot the three axes on real NativeAOT
# make test-nativeaot  the tests that need ilc, which comes from NuGet
# make test-slurm      sweeps on a real Slurm of two nodes; needs root
# make bench   every figure of docs/performance.md
# make prior   train the library prior on corpora/training.toml, and build with it
# make dist            a release archive, into dist
# make size-baseline   accept the code sizes that pgoc now gives

.PHONY: build sweep sweep-nativeaot test-nativeaot bench bench-criterion bench-code bench-tiers bench-compiler bench-sweep bench-tools \
	prior dist test test-rust test-python test-slurm size-gate size-baseline lint sdk rust python test-tools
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

bench: bench-criterion bench-compiler bench-code bench-tiers bench-sweep

bench-criterion: build
	cargo bench --locked --workspace --bench speed

bench-compiler: build python
	$(VENV_PYTHON) bench/compiler_speed.py

bench-code: build
	$(PGOLAB) versus corpora/full.toml

bench-tiers: build bench-tools
	$(PGOLAB) versus corpora/mono.toml --set mode=interp --against mono-interpreter
	$(PGOC) run bench/Transitions.cs $(addprefix --set ,mode=tiered tier_threshold=1000000 tier_sync=true profile=none)
	$(PGOLAB) sweep corpora/tiering.toml --fresh

bench-sweep: build python bench-tools
	$(VENV_PYTHON) bench/sweep_speed.py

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
	@echo "Left out: the tests that need ilc. 'make test-nativeaot' runs them."

# The build comes first because the harness's tests run pgoc.
test-rust: build test-tools
	$(RUST_TESTS)

# The notebooks and the report's page, on a small sweep.
test-python: build python test-tools
	PGOLAB=$(PGOLAB) PGOLAB_BROWSER="$$(scripts/ensure-test-tools.sh)" $(PYTHON_MODULE) pytest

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
