# make build   pgoc and pgolab, into target/release
# make sweep   the default experiment over the whole corpus
# make test    formatting, lints and every test

.PHONY: build sweep test lint sdk rust
# Cargo is parallel already, and the cheap checks should fail first.
.NOTPARALLEL:

build: rust sdk
	cargo build --release --locked --workspace

sweep: build
	"$${CARGO_TARGET_DIR:-target}/release/pgolab" sweep corpora/default.toml

# The build comes first because the harness's tests run pgoc.
test: rust sdk lint build
	cargo test --release --locked --workspace

lint: rust
	@scripts/require-rust.sh rustfmt clippy
	cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets -- --deny warnings

sdk:
	@scripts/ensure-sdk.sh >/dev/null

rust:
	@scripts/require-rust.sh
