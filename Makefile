# make build   pgoc and pgolab, into target/release
# make sweep   the default experiment over the whole corpus
# make test    formatting, lints, every test, and the gate on code size
# make test-slurm      sweeps on a real Slurm of two nodes; needs root
# make dist            a release archive, into dist
# make size-baseline   accept the code sizes that pgoc now gives

.PHONY: build sweep dist test test-rust test-python test-slurm size-gate size-baseline lint sdk rust python test-tools
# Cargo is parallel already, and the cheap checks should fail first.
.NOTPARALLEL:

PGOLAB = "$${CARGO_TARGET_DIR:-target}/release/pgolab"
PYTHON_MODULE = "$$(scripts/ensure-python.sh)/bin/python" -m

build: rust sdk
	cargo build --release --locked --workspace

sweep: build
	$(PGOLAB) sweep corpora/default.toml

dist: rust
	cargo build --release --locked --workspace
	scripts/dist.sh "$${CARGO_TARGET_DIR:-target}/release" dist

test: rust sdk python test-tools lint test-rust test-python size-gate

# The build comes first because the harness's tests run pgoc.
test-rust: build test-tools
	cargo test --release --locked --workspace

# The notebooks and the report's page, on a small sweep.
test-python: build python test-tools
	PGOLAB=$(PGOLAB) PGOLAB_BROWSER="$$(scripts/ensure-test-tools.sh)" $(PYTHON_MODULE) pytest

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
