# Every target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUT ?= demo.safetensors
REPORT ?= demo.html

PIP := $(BIN)/python -m pip install --quiet
CXX_SOURCES := $(shell find csrc -name '*.cpp' -o -name '*.hpp')
MODULES := $(shell find pyneuro csrc -name '*.py' -o -name '*.pyx')
BUILD_FLAGS := -Cbuild-dir=build/$(notdir $(VENV))
ifdef WERROR
BUILD_FLAGS += -Ccmake.define.PYNEURO_WERROR=ON
endif
INSTALL := PATH="$(abspath $(BIN)):$$PATH" $(PIP) --no-build-isolation $(BUILD_FLAGS) --editable

.PHONY: demo test lint format bench bench-save bench-check quality release-check clean

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

.PRECIOUS: $(VENV)/.group-%
$(VENV)/.group-%: pyproject.toml $(VENV)/.created
	$(PIP) --group $*
	touch $@

$(VENV)/.built: $(VENV)/.group-build CMakeLists.txt $(CXX_SOURCES) $(MODULES)
	@echo "Building pyneuro. The first time takes a minute or two."
	$(INSTALL) '.[plot,formats]'
	touch $@

# The demo does without the large extras.
$(VENV)/.extras: pyproject.toml | $(VENV)/.built
	$(INSTALL) '.[all]' 'torch==2.13.0'
	touch $@

# The shell reads these from the environment, so no name can be taken for a command.
demo: export DEMO_DATA = $(if $(value DATA),$(value DATA),build/breast_cancer.csv)
demo: export DEMO_TARGET = $(if $(value DATA),$(value TARGET),diagnosis)
demo: export DEMO_OUT = $(value OUT)
demo: export DEMO_REPORT = $(value REPORT)
demo: $(VENV)/.built $(if $(value DATA),,build/breast_cancer.csv)
	@test -n "$$DEMO_TARGET" || { echo "Name the column to predict: TARGET=..." >&2; exit 2; }
	@$(BIN)/pyneuro train --target "$$DEMO_TARGET" --out "$$DEMO_OUT" \
		--report "$$DEMO_REPORT" -- "$$DEMO_DATA"

build/breast_cancer.csv: | $(VENV)/.built
	$(BIN)/python examples/write_demo_table.py $@

test: $(VENV)/.built $(VENV)/.extras $(VENV)/.group-test
	$(BIN)/python -m pytest

lint: $(VENV)/.built $(VENV)/.extras $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/stubtest --ignore-disjoint-bases pyneuro._core pyneuro._terms
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

format: $(VENV)/.group-lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_SOURCES)

# Where these variables are set, they would hold the peers' BLAS to a slow kernel.
FULL_SPEED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python
BENCH := $(FULL_SPEED) -m pytest benches \
	--benchmark-columns=min,median,iqr --benchmark-sort=name $(ARGS)
bench bench-save bench-check quality: $(VENV)/.built $(VENV)/.extras $(VENV)/.group-bench
bench:
	$(BENCH)
bench-save:
	$(BENCH) --benchmark-save=baseline
bench-check:
	$(BENCH) --benchmark-compare --benchmark-compare-fail=min:20%
quality:
	$(FULL_SPEED) -m benches.quality $(ARGS)
	$(FULL_SPEED) -m benches.tables.quality
	$(FULL_SPEED) -m benches.maps.quality
	$(FULL_SPEED) -m benches.faults.accuracy

release-check: $(VENV)/.built $(VENV)/.group-test
	BIN="$(abspath $(BIN))" bash .ci/release-check

clean:
	rm -rf build dist $(VENV)/.built
