PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find python cpp -type f -not -name '*.pyc')
# Keeping the build folder lets a change to Python alone skip the compiler.
INSTALL := $(BIN)/pip install --quiet --no-build-isolation -C build-dir=$(VENV)/build $(PIP_FLAGS)

.PHONY: demo test lint format bench measure mutations figures clean

demo: $(VENV)/installed $(VENV)/simulators
	$(BIN)/python examples/simulators.py
	$(BIN)/python examples/digits.py

test: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/pytest -q

lint: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find cpp -name '*.?pp' | xargs $(BIN)/clang-format --dry-run --Werror

format: $(VENV)/test-tools
	$(BIN)/ruff format .
	find cpp -name '*.?pp' | xargs $(BIN)/clang-format -i

bench: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/campaigns.py

measure: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/default_savings.py
	$(BIN)/python benchmarks/savings.py
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/any_sampler.py
	$(BIN)/python benchmarks/guarantees.py

mutations: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/mutations.py

figures: $(VENV)/installed $(VENV)/test-tools
	$(BIN)/python benchmarks/figures.py

clean:
	rm -rf $(VENV) build dist

$(VENV)/build-tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group build
	touch $@

$(VENV)/installed: $(VENV)/build-tools $(SOURCES)
	@echo "Installing gaussadvice. The first build takes a few minutes."
	PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) '.[all]'
	touch $@

$(VENV)/test-tools: $(VENV)/build-tools
	$(BIN)/pip install --quiet --group test --group lint
	touch $@

$(VENV)/simulators: $(VENV)/build-tools
	$(BIN)/pip install --quiet --group simulators
	touch $@
