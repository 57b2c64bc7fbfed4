PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find python cpp -type f -not -name '*.pyc')
PIP := $(BIN)/pip --quiet
# Python compiles the few modules of a library that it imports far sooner than pip compiles them all.
INSTALL := $(PIP) install --no-compile
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test lint format docs bench measure mutations figures clean

demo: $(VENV)/installed
	$(BIN)/python examples/simulators.py
	$(BIN)/python examples/digits.py

test: $(VENV)/installed $(VENV)/test-tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find cpp -name '*.?pp' | xargs $(BIN)/clang-format --dry-run --Werror

format: $(VENV)/test-tools
	$(BIN)/ruff format .
	find cpp -name '*.?pp' | xargs $(BIN)/clang-format -i

docs: $(VENV)/installed $(VENV)/docs-tools
	rm -rf docs/api build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html"

# The races are also run with the AVX2 build, so this installs every instruction set.
bench: $(VENV)/test-tools
	rm -f $(VENV)/compiled $(VENV)/installed
	$(MAKE) $(VENV)/installed PIP_FLAGS='-C cmake.define.GAUSSADVICE_BUILDS=all'
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/campaigns.py

measure: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/default_savings.py
	$(BIN)/python benchmarks/savings.py
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/fixed_data.py
	$(BIN)/python benchmarks/any_sampler.py
	$(BIN)/python benchmarks/guarantees.py

mutations: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/mutations.py

figures: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/figures.py

clean:
	rm -rf $(VENV) build dist docs/api

$(VENV)/build-tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=26.3'
	$(INSTALL) --group build
	touch $@

# The libraries are fetched while the core compiles.
$(VENV)/installed: $(VENV)/build-tools $(SOURCES)
	@echo "Installing gaussadvice. The first build takes a minute or two."
	@$(MAKE) --no-print-directory -j2 $(VENV)/compiled $(VENV)/libraries
	$(INSTALL) --no-deps --force-reinstall $(VENV)/wheel/*.whl
	touch $@

# Keeping the build folder lets a change to Python alone skip the compiler.
$(VENV)/compiled: $(VENV)/build-tools $(SOURCES)
	rm -rf $(VENV)/wheel
	$(PIP) wheel --no-deps --no-build-isolation -w $(VENV)/wheel -C build-dir=$(VENV)/build $(PIP_FLAGS) .
	touch $@

$(VENV)/libraries: $(VENV)/build-tools
	$(INSTALL) --no-build-isolation --only-deps '.[sklearn]'
	$(INSTALL) --group simulators
	touch $@

$(VENV)/extras: $(VENV)/build-tools
	$(INSTALL) --no-build-isolation --only-deps '.[all]'
	touch $@

$(VENV)/test-tools: $(VENV)/extras
	$(INSTALL) --group test --group lint
	touch $@

$(VENV)/docs-tools: $(VENV)/extras
	$(INSTALL) --group docs
	touch $@
