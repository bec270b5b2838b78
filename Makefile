# The project's commands. Each installs what it lacks; see docs/contributing/development.md.

BUILD ?= build
JOBS ?= $(shell nproc 2>/dev/null || sysctl -n hw.ncpu)
PREFIX ?= /usr/local
MACOS_PROCESSORS ?= aarch64 x86_64
PAGES ?= 4 16 64

PYTHON := $(abspath $(BUILD))/venv/bin/python
FULL_PYTHON := $(abspath $(BUILD))/venv-full/bin/python
WITH_TESTS := -DTENURE_TESTS=ON -DTENURE_PYTHON=$(PYTHON)
CTEST := ctest --output-on-failure --no-tests=error -j $(JOBS) $(CTEST_ARGS)
MAKEFLAGS += --no-print-directory

.NOTPARALLEL:
.PHONY: all demo install test test-full test-suites test-torch-cuda test-aarch64 bench soak corpus lint sanitize sanitize-address sanitize-thread \
        clean wheel macos abi-check abi-baseline configure configure-tests test-tools full-venv

all: configure
	cmake --build $(BUILD) -j $(JOBS)

demo: configure
	cmake --build $(BUILD) -j $(JOBS) --target demo

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

wheel:
	@scripts/install-packages.sh build
	scripts/make-wheel.sh $(BUILD)/wheel-tools $(BUILD)/dist

macos:
	@scripts/install-packages.sh build python test
	scripts/build-macos.sh $(BUILD)/macos $(JOBS) $(MACOS_PROCESSORS)

test: configure-tests
	cmake --build $(BUILD) -j $(JOBS)
	cd $(BUILD) && $(CTEST) --label-exclude full

test-full: test full-venv
	@scripts/install-packages.sh aarch64 browser pprof sandbox virtual-machine
	@scripts/make-prometheus.sh $(BUILD)/prometheus
	@scripts/make-pythons.sh $(BUILD)/pythons
	@scripts/fetch-metal-bindings.sh $(BUILD)/metal-bindings $(PYTHON)
	cd $(BUILD) && $(CTEST) -j 1 --label-regex full

test-suites: all full-venv
	TENURE_BUILD_DIR=$(abspath $(BUILD)) $(FULL_PYTHON) -B -m pytest -sv tests/suites

test-torch-cuda: all full-venv
	@scripts/make-torch-wheels.sh $(FULL_PYTHON) $(BUILD)/torch-wheels
	TENURE_BUILD_DIR=$(abspath $(BUILD)) $(FULL_PYTHON) -B -m pytest -sv tests/torch_cuda

test-aarch64: test-tools
	@scripts/install-packages.sh aarch64 aarch64-guest
	scripts/make-aarch64-guest.sh $(BUILD)/aarch64-guest $(PYTHON) $(JOBS) $(PAGES)
	$(PYTHON) tests/aarch64/run.py $(BUILD)/aarch64-guest $(PAGES) --jobs $(JOBS) $(AARCH64_ARGS)

bench: all full-venv
	@scripts/install-packages.sh allocators c++
	@scripts/make-mimalloc.sh $(FULL_PYTHON) $(BUILD)/mimalloc
	-@scripts/fetch-vma.sh $(BUILD)/vma && cmake $(BUILD) >/dev/null
	cmake --build $(BUILD) -j $(JOBS) --target bench_programs
	$(FULL_PYTHON) bench/run.py --build $(BUILD) $(BENCH_ARGS)

soak: all full-venv
	@scripts/make-prometheus.sh $(BUILD)/prometheus
	$(FULL_PYTHON) bench/soak.py --build $(BUILD)

corpus: all full-venv
	$(FULL_PYTHON) bench/corpus.py --build $(BUILD) --again

lint: configure-tests
	@scripts/install-packages.sh lint
	@scripts/make-venv.sh $(BUILD)/macos/venv macos
	scripts/lint.sh $(BUILD) $(JOBS)

abi-check: ABI_ACTION := check
abi-baseline: ABI_ACTION := renew
abi-check abi-baseline: all
	@scripts/install-packages.sh python abi
	python3 scripts/abi.py $(ABI_ACTION) $(BUILD)/lib/libtenure.so

# One build for each compiler, so that both see the code with warnings as errors.
sanitize: sanitize-address sanitize-thread
sanitize-address: SANITIZE := -DCMAKE_C_COMPILER=gcc -DTENURE_SANITIZE=address,undefined
sanitize-thread: SANITIZE := -DCMAKE_C_COMPILER=clang -DTENURE_SANITIZE=thread
sanitize-address sanitize-thread: test-tools
	@scripts/install-packages.sh sanitize
	cmake -S . -B $(BUILD)/$@ $(WITH_TESTS) $(SANITIZE) -DTENURE_WERROR=ON
	cmake --build $(BUILD)/$@ -j $(JOBS)
	cd $(BUILD)/$@ && $(CTEST) --label-exclude full

clean:
	rm -rf $(BUILD)

# Where a package cannot be had, CMake may still find its files, and otherwise says what is missing.
configure:
	-@scripts/install-packages.sh build
	-@$(if $(findstring TENURE_CUDA,$(CMAKE_ARGS)),,scripts/make-venv.sh $(BUILD)/venv-build build)
	cmake -S . -B $(BUILD) $(CMAKE_ARGS)

configure-tests: test-tools
	cmake -S . -B $(BUILD) $(WITH_TESTS) -DTENURE_FULL_PYTHON=$(FULL_PYTHON) $(CMAKE_ARGS)

test-tools:
	@scripts/install-packages.sh build python test allocators abi installation
	@scripts/make-venv.sh $(BUILD)/venv test tools

full-venv:
	@scripts/install-packages.sh python
	@scripts/make-venv.sh $(BUILD)/venv-full test full corpus
