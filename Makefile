# make firmware-constants [SPEC=a.toml OUT=dir]   headers for every example, or for your specs
# make test | lint | bench | golden | clean
PYTHON ?= python3
SPEC ?= $(wildcard examples/*.toml)
OUT ?= build
BIN := .venv/bin
SOURCES := $(shell find app firmware_sim generator templates -name '*.py' -o -name '*.j2')
export CC

.PHONY: firmware-constants test lint bench golden clean
.DELETE_ON_ERROR:
.PRECIOUS: .venv/.with-%

# Each spec's depfile is also its stamp. It lists the spec, its logs and its headers.
stamp = $(abspath $(OUT))/.idiotlight/$(subst /,_,$(abspath $(1))).d
STAMPS := $(foreach spec,$(SPEC),$(call stamp,$(spec)))
firmware-constants: $(STAMPS)

define headers
$(call stamp,$(1)): $(wildcard $(1)) $(SOURCES) .venv/.installed
	@$(BIN)/idiotlight build '$(1)' -o '$(OUT)' --depfile '$$@'
$(if $(wildcard $(1)),,.PHONY: $(call stamp,$(1)))
# Read as text: make would try to remake an included file before any other goal.
$$(eval $$(if $$(wildcard $(call stamp,$(1))),$$(subst ;,$$(NEWLINE),$$(shell tr '\n' ';' < '$(call stamp,$(1))'))))
endef
define NEWLINE


endef
$(foreach spec,$(SPEC),$(eval $(call headers,$(spec))))

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.with-%: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

test: .venv/.with-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

golden: .venv/.installed
	for spec in $(patsubst %,examples/%.toml,screening overheat bearing triage tyre fridge) tests/golden/*.toml; do \
	  $(BIN)/idiotlight build $$spec -o tests/golden || exit; done

lint: .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.with-bench
	$(BIN)/python bench/run.py $(ONLY)

clean:
	rm -rf build dist
