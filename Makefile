# A path, or debian, redis-7.2, redis-7.4, redis-8.8, valkey-8.1 or valkey-9.1. Empty takes any that will do.
SERVER ?=
# The setting of vstate.write under which the tests run: native or in-place.
WRITE ?= native
PORT ?=
FUZZ_SECONDS ?= 600
PREFIX ?= /usr/local
IMAGE ?= vstate
# Where dist-all and dist-clients write.
DIST = dist
platforms = x86_64-gnu x86_64-musl aarch64-gnu aarch64-musl

# Where scripts/need puts Go if the machine has none: Debian's is too old for the package.
export PATH := $(PATH):$(CURDIR)/.tools/go/bin

# Runs the rest of the line with VSTATE_SERVER set.
with_server = VSTATE_SERVER=$$(scripts/server "$(1)") && export VSTATE_SERVER &&
suite = $(call with_server,$(1)) VSTATE_WRITE=$(2) cargo test --locked --test suite --

.PHONY: help build run demo install dist dist-module dist-clients dist-all image test test-servers \
	test-clients test-mirrors test-shipping test-platforms test-valgrind fuzz soak bench lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile

build: ## Build target/release/libvstate.so
	@scripts/build

run: ## Start a server with the module on loopback (SERVER, PORT)
	@scripts/run "$(SERVER)" "$(PORT)"

demo: ## Play a race, a retry and an adoption against a throwaway server
	@scripts/demo "$(SERVER)"

install: ## Install the module and the example config (PREFIX, DESTDIR)
	@scripts/install "$(DESTDIR)$(PREFIX)" "$(PREFIX)"

dist: dist-module dist-clients ## Write the module's archive and the client packages into dist/

dist-module: ## Write only the module's archive and its checksum, which needs no Go, Java or Node
	@scripts/dist

dist-clients: ## Write only the packages for Python, Node, Go and Java
	@scripts/clients dist "$(DIST)"

dist-all: ## Write archives for x86-64 and arm64, each for glibc and for musl, into dist/
	@for platform in $(platforms); do scripts/dist $$platform "$(DIST)" || exit; done

image: ## Build a Redis image with the module (IMAGE, BASE, BUILDER, IMAGE_OPTIONS)
	@scripts/image "$(IMAGE)" $(if $(BASE),--build-arg "BASE=$(BASE)") \
		$(if $(BUILDER),--build-arg "BUILDER=$(BUILDER)") $(IMAGE_OPTIONS)

test: build ## Run the tests (SERVER, WRITE; ONLY filters by name)
	@$(call with_server,$(SERVER)) VSTATE_WRITE=$(WRITE) cargo test --locked -- $(ONLY)

test-servers: ## Run the tests on every supported server, and try the load on Redis 6.2
	@echo "== debian" && $(MAKE) --no-print-directory test SERVER=debian
# The unit tests need no server, so once is enough.
	@for server in redis-7.2 redis-7.4 redis-8.8 valkey-8.1 valkey-9.1; do echo "== $$server"; \
		$(call suite,$$server,$(WRITE)) $(ONLY) || exit; done
# The whole suite again under in-place on the newest servers, and on the others its recorded prefixes and
# its comparison with native commands. The tests in in_place/ choose the setting themselves, and have run.
	@for server in redis-8.8 valkey-9.1; do echo "== $$server, in place"; \
		$(call suite,$$server,in-place) --skip in_place:: || exit; done
	@for server in debian redis-7.2 redis-7.4 valkey-8.1; do echo "== $$server, in place"; \
		$(call suite,$$server,in-place) native:: recording:: || exit; done
	@$(call with_server,redis-6.2) cargo test --locked --test old_server

test-clients: build ## Install each client package, and run it against a server and a cluster (SERVER, ONLY)
	@scripts/clients dist target/packages
# They wait a good deal, so more of them run at once than there are cores.
	@$(call with_server,$(SERVER)) cargo test --locked --test clients -- --nocapture --test-threads 4 $(ONLY)

test-mirrors: build ## Put one package's mirror through its faults on each of the other servers that can record
	@scripts/clients
	@for pair in redis-7.2:python redis-7.4:node valkey-8.1:go valkey-9.1:java; do echo "== $$pair"; \
		$(call with_server,$${pair%:*}) cargo test --locked --test clients -- mirror_in_$${pair#*:} || exit; done

test-shipping: build ## Try the archive, the install and, as root with buildah, the image
	@scripts/need git buildah busybox qemu-aarch64
# The tests' builder has no network, so it borrows what this installs, fetches and builds.
	@$(MAKE) --no-print-directory dist-all CROSS_PROFILE=quick DIST=target/quick/dist
	@$(call with_server,$(SERVER)) cargo test --locked --test shipping -- $(ONLY)

test-platforms: build dist-all ## Try dist-all's archives on arm64, musl and glibc 2.17, from x86-64 Debian
	@scripts/need qemu-aarch64
	@$(call with_server,redis-8.8) VSTATE_DIST="$(DIST)" cargo test --locked --test platforms -- $(ONLY)
	@scripts/test-arm64-model

test-valgrind: build ## Run random traffic under valgrind, on Debian's Redis and, with a rule, on its Valkey
	@scripts/need valgrind
	@$(call with_server,debian) cargo test --locked --test valgrind -- --nocapture without_a_rule
	@$(call with_server,valkey-for-valgrind) cargo test --locked --test valgrind -- --nocapture with_a_rule

fuzz: ## Fuzz each parser for FUZZ_SECONDS
	@scripts/fuzz $(FUZZ_SECONDS)

soak: export VSTATE_SOAK = 1
soak: build ## Run the long form of the fault tests, valgrind and the fuzzers: about 90 minutes
	@$(call with_server,$(SERVER)) timeout 3600 cargo test --locked --test suite -- --nocapture \
		linearizability:: crashes:: failover:: cluster:: feed:: recording::traffic:: hostile:: in_place::consistency::
	@$(MAKE) --no-print-directory test-valgrind fuzz

bench: build ## Measure against the alternatives (SERVER, by default redis-8.8; ONLY picks sections; BASELINE)
	@$(call with_server,$(or $(SERVER),redis-8.8)) ulimit -n "$$(ulimit -Hn)" && \
		cargo run --locked --profile measure -p bench -- $(ONLY)

lint: ## Check formatting and lints
	@scripts/need cargo cc libclang shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --no-default-features --target-dir target -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --document-private-items -p vstate -p model
	scripts/tool cargo-deny --locked check licenses bans sources
	shellcheck .ci/run scripts/* image/* tests/shipping/stand-in tests/shipping/*.sh
	scripts/tool actionlint .github/workflows/*.yml
	scripts/lint-manifests deploy/*.yaml
	scripts/clients lint
