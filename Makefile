# A path, or debian, redis-7.2, redis-7.4, redis-8.8 or valkey-9.1. Empty takes any that will do.
SERVER ?=
PORT ?=

# Runs the rest of the line with VSTATE_SERVER set.
with_server = VSTATE_SERVER=$$(scripts/server "$(1)") && export VSTATE_SERVER &&

.PHONY: help build run demo test bench lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile

build: ## Build target/release/libvstate.so
	@scripts/build

run: ## Start a server with the module on loopback (SERVER, PORT)
	@scripts/run "$(SERVER)" "$(PORT)"

demo: ## Play a race, a retry and an adoption against a throwaway server
	@scripts/demo "$(SERVER)"

test: build ## Run the tests (SERVER; ONLY filters by name)
	@$(call with_server,$(SERVER)) cargo test --locked -- $(ONLY)

bench: build ## Measure against the alternatives (SERVER, by default redis-8.8; ONLY picks sections)
	@$(call with_server,$(or $(SERVER),redis-8.8)) ulimit -n "$$(ulimit -Hn)" && \
		cargo run --locked --profile measure -p bench -- $(ONLY)

lint: ## Check formatting and lints
	@scripts/need cargo cc libclang shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck -x .ci/run scripts/*
