# Every target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUT ?= demo.safetensors
REPORT ?= demo.html

PIP := $(BIN)/python -m pip install --quiet
CXX_SOURCES := $(shell find csrc -name '*.cpp' -o -name '*.hpp')
MODULES := $(shell find pyneuro csrc -name '*.py' -o -name '*.pyx' -o -name '*.h' -o -name '*.txt')
BUILD_FLAGS := -Cbuild-dir=build/$(notdir $(VENV))
ifdef WERROR
BUILD_FLAGS += -Ccmake.define.PYNEURO_WERROR=ON
endif
TOOLS := PATH="$(abspath $(BIN)):$$PATH"
comma := ,
# CI compiles once: it tests the wheel that `make wheel` left, in place of an editable install.
ifdef FROM_WHEEL
install = $(PIP) '$(wildcard dist/*.whl)$(1)'
else
install = $(TOOLS) $(PIP) --no-build-isolation $(BUILD_FLAGS) --editable '.$(1)'
endif

.PHONY: demo test lint format bench bench-save bench-check quality wheel check-wheel \
	release-check sanitize clean

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

.PRECIOUS: $(VENV)/.group-%
$(VENV)/.group-%: pyproject.toml $(VENV)/.created
	$(PIP) --group $*
	touch $@

$(VENV)/.built: $(VENV)/.group-build $(if $(FROM_WHEEL),,CMakeLists.txt $(CXX_SOURCES) $(MODULES))
	@echo "Building pyneuro. The first time takes about three minutes on two cores."
	$(call install,[plot$(comma)formats])
	touch $@

# The demo does without the large extras.
$(VENV)/.extras: pyproject.toml | $(VENV)/.built
	$(call install,[all]) 'torch==2.13.0'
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
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.built $(VENV)/.extras $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd $(VENV) && bin/stubtest --ignore-disjoint-bases pyneuro._core pyneuro._terms
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

format: $(VENV)/.group-lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_SOURCES)

# Where these variables are set, they would hold the peers' BLAS to a slow kernel.
FULL_SPEED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE ORT_DISABLE_TELEMETRY=1 $(BIN)/python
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
	$(FULL_SPEED) -m benches.swarm.quality
	$(FULL_SPEED) -m benches.radio build/radio
	$(FULL_SPEED) -m benches.dialogue.quality build/dialogue

# The wheel is built from the sdist, so a file that the sdist lacks is noticed.
wheel: $(VENV)/.group-build $(VENV)/.group-wheel
	rm -rf dist build/wheel
	$(TOOLS) $(BIN)/python -m build --no-isolation --outdir build/wheel \
		$(if $(WERROR),-Ccmake.define.PYNEURO_WERROR=ON)
	$(TOOLS) $(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist

check-wheel: wheel
	$(TOOLS) .ci/check-wheel $(BIN)/python dist/*.whl

release-check: check-wheel
	BIN="$(abspath $(BIN))" bash .ci/release-check $(ARGS)

sanitize: $(VENV)/.built $(VENV)/.extras $(VENV)/.group-test
	BIN="$(abspath $(BIN))" bash .ci/sanitize $(ARGS)

clean:
	rm -rf build dist $(VENV)/.built
