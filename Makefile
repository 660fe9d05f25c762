ARCHS ?= amd64 arm64
# Names of images and tools for "make workloads"; empty means all.
WORKLOADS ?=
# Measures for "make bench"; empty means all.
BENCH ?=
# How long "make soak" goes on. SOAK_SEED repeats the operations of a run.
SOAK ?= 10m
# How many stories "make simulate" plays.
SEEDS ?= 100000
# Faults for "make planted"; empty means all.
FAULTS ?=

host_arch = $(shell go env GOHOSTARCH)
tools = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/juju-local/bin
integration_packages = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build.* integration' .)))
# Of those, the ones that start nodes of OpenSearch.
node_packages = ./internal/testbench/workloads/ ./plugins/builtin/ ./plugins/builtin/internal/backup/ ./tests/e2e/

.PHONY: demo bench soak simulate catalog planted test unit scenarios integration integration-nodes integration-others lint build pack workloads docs clean go

demo: ARCHS = $(host_arch)
demo: WORKLOADS = 2.19 3.5 weed kubernetes
demo: build pack workloads
	go run ./internal/testbench/tools/demo

bench: ARCHS = $(host_arch)
bench: WORKLOADS = 3.5
bench: build pack workloads
	go run ./internal/testbench/tools/bench $(BENCH)

soak: ARCHS = $(host_arch)
soak: WORKLOADS = 2.19
soak: build pack workloads
	cd tests/e2e && SOAK=$(SOAK) go test -tags integration,soak -timeout 0 -run '^TestSoak$$'

simulate: go
	SIM_SEEDS=$(SEEDS) go test ./charm/opensearch -timeout 0 -count=1 -v -run '^TestSimulation$$'

catalog: WORKLOADS = 2.19 3.5
catalog: workloads
	go run ./internal/testbench/tools/catalog

planted: go
	go run ./internal/testbench/tools/planted $(FAULTS)

# The tests on real programs wait much, so the others run meanwhile, at a lower priority.
test:
	$(MAKE) --jobs --no-print-directory integration unit scenarios

unit: go
	CGO_ENABLED=1 nice go test -race -timeout 60m $$(go list ./... | grep -v /charm/opensearch$$)

scenarios: go
	nice go test -timeout 60m ./charm/opensearch

integration: integration-nodes integration-others

integration-nodes: build pack workloads
	go test -tags integration -p 1 -count=1 -timeout 120m $(node_packages)

integration-others: build pack workloads
	go test -tags integration -p 1 -count=1 -timeout 30m $(filter-out $(node_packages),$(integration_packages))

# What golangci-lint caches names files by path, so checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/.golangci-lint
lint: go
	go run ./internal/testbench/tools/workloads golangci-lint ruff
	go vet -tags integration ./...
	"$(tools)/golangci-lint" run
	"$(tools)/ruff" check
	"$(tools)/ruff" format --check

build: go
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/juju-local/...

pack: go
	go run ./internal/tools/pack $(ARCHS)

workloads: go
	go run ./internal/testbench/tools/workloads $(WORKLOADS)

docs: go
	go run ./internal/tools/reference

clean:
	rm -rf bin dist

go:
	@command -v go >/dev/null || { echo 'error: cannot find Go on PATH: install it from https://go.dev/doc/install' >&2; exit 1; }
