# make firmware-constants [SPEC=a.toml OUT=dir]   headers for every example, or for your specs
# make test | test-slow | lint | bench | golden | clean
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
SPEC ?= $(wildcard examples/*.toml)
OUT ?= build
JOBS ?= 2
below = $(foreach each,$(wildcard $(1)/*),$(each) $(call below,$(each)))
SOURCES := $(filter %.py %.j2,$(foreach folder,app firmware_sim generator templates,$(call below,$(folder))))
touch = "$(BIN)/python" -c "open('$@', 'w')"
ifneq ($(origin CC),default)
export CC
endif
ifeq ($(filter-out firmware-constants,$(MAKECMDGOALS)),)
MAKEFLAGS += --jobs=$(JOBS)
endif

.PHONY: firmware-constants test test-slow lint bench golden clean
.DELETE_ON_ERROR:
.PRECIOUS: .venv/.with-%

# Each spec's depfile is also its stamp. It lists the spec, its logs and its headers.
stamp = $(abspath $(OUT))/.idiotlight/$(subst :,_,$(subst /,_,$(abspath $(1)))).d
STAMPS := $(foreach spec,$(SPEC),$(call stamp,$(spec)))
firmware-constants: $(STAMPS)

define headers
$(call stamp,$(1)): $(wildcard $(1)) $(SOURCES) .venv/.installed
	@"$(BIN)/idiotlight" build "$(1)" -o "$(OUT)" --depfile "$$@"
$(if $(wildcard $(1)),,.PHONY: $(call stamp,$(1)))
# Read as text: make would try to remake an included file before any other goal.
$$(eval $$(if $$(wildcard $(call stamp,$(1))),$$(call read,$(call stamp,$(1)))))
endef
define NEWLINE


endef
# Make before 4.2, which macOS has, cannot read a file by itself.
ifeq ($(filter 3.% 4.0 4.1,$(MAKE_VERSION)),)
read = $(file <$(1))
else
read = $(subst ;,$(NEWLINE),$(shell tr '\n' ';' < '$(1)'))
endif
$(foreach spec,$(SPEC),$(eval $(call headers,$(spec))))

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --editable .
	@$(touch)

.venv/.with-%: .venv/.installed
	"$(BIN)/python" -m pip install --quiet --editable ".[$*]"
	@$(touch)

# The two settings are those that the command line makes for itself.
PYTEST = OPENBLAS_NUM_THREADS=1 MALLOC_TOP_PAD_=67108864 $(BIN)/pytest --numprocesses 2 --dist worksteal

test: .venv/.with-test
	$(PYTEST) -m "not slow"

test-slow: .venv/.with-test
	$(PYTEST) -m slow

golden: .venv/.installed
	for spec in $(patsubst %,examples/%.toml,screening overheat bearing triage tyre fridge) tests/golden/*.toml; do \
	  $(BIN)/idiotlight build $$spec -o tests/golden || exit; done

lint: .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some benchmarks use the tests' random specs.
bench: .venv/.with-bench .venv/.with-test
	$(BIN)/python bench/run.py $(ONLY)

clean:
	rm -rf build dist
