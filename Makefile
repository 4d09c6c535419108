# Each target makes .venv if need be, and installs only what it uses. `make test PYTHON=python3.12` picks the
# Python of a new .venv; ARGS goes to the command: `make run ARGS=receive`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-all lint selftest selftest-sample mutants hdl benchmark fuzz wine
# Two pips must not write into one environment at once.
.NOTPARALLEL:

run: $(VENV)/has-stptester
	$(BIN)/stptester run $(ARGS)

test: $(VENV)/has-test $(VENV)/has-pymodelchecking
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: $(VENV)/has-test $(VENV)/has-pymodelchecking
	$(PYTEST)
	for protocol in stp-iss rmap spacewire; do $(BIN)/stptester selftest --protocol $$protocol || exit; done
	$(MAKE) hdl wine

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

selftest: $(VENV)/has-stptester
	$(BIN)/stptester selftest $(ARGS)

selftest-sample: $(VENV)/has-stptester
	$(BIN)/stptester selftest no-ack-repeat ack-wrong-source no-priority full-one-late flush-reports no-crc-check \
	  deaf-after-eep sends-with-eep ignores-acks slow-resend immortal id-counter-wraps late-console telemetry
	$(BIN)/stptester selftest --protocol rmap no-header-crc hangs-on-eep any-key verifies-too-late stores-surplus \
	  rmw-ignores-mask replies-twice wrong-data-crc id-low-byte keeps-leading-zeros permissive router-port

mutants: $(VENV)/has-stptester
	$(BIN)/python -m mutants $(ARGS)

# Each example must pass, and with its defect must exit 1, which is "fail".
hdl: $(VENV)/has-stptester
	for example in rmap stp-iss spacewire; do \
	  $(BIN)/stptester run --bench examples/hdl/$$example/bench.toml --jobs 2 $(ARGS) || exit; \
	  $(BIN)/stptester run --bench examples/hdl/$$example/defect.toml --jobs 2 --fail-fast $(ARGS); \
	  [ $$? -eq 1 ] || { echo "The defect in $$example was not found." >&2; exit 1; }; \
	done
	@echo "Each example passes, and fails with its defect, as it should."

benchmark: $(VENV)/has-benchmark $(VENV)/has-pymodelchecking
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: $(VENV)/has-fuzz
	$(BIN)/python -m tests.fuzz $(ARGS)

wine:
	PYTHON=$(PYTHON) .ci/wine/run $(ARGS)

$(VENV)/has-pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "stptester needs Python 3.11 or later; '$(PYTHON) --version' says: $$($(PYTHON) --version 2>&1)"; \
	  echo "Name another one: make $(MAKECMDGOALS) PYTHON=python3.11"; exit 1; } >&2
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/has-stptester: pyproject.toml $(VENV)/has-pip
	$(INSTALL) --editable .
	@touch $@

# It asks for the old lark-parser, which would overwrite lark's files. It works with lark.
$(VENV)/has-pymodelchecking: $(VENV)/has-pip
	$(INSTALL) --no-deps 'pyModelChecking>=1.3.4'
	@touch $@

$(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	$(INSTALL) --editable '.[$*]'
	@touch $@
