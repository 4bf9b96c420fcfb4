PYTHON ?= python3
VENV := .venv
OLD_SDK := .venv-old-sdk
FRAMEWORKS := .venv-frameworks
PIP := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-frameworks lint bench

# Migrates a scratch copy of an example application, and shows the diff and the checklist.
demo: $(VENV)/.installed
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	cp -R test_corpora/support_bot "$$scratch" && cd "$$scratch/support_bot" && \
	{ "$(CURDIR)/$(VENV)/bin/fable-migrate" run --dry-run; test $$? -eq 1; } && \
	"$(CURDIR)/$(VENV)/bin/fable-migrate" run && cat FABLE_MIGRATION.md

test: lint $(OLD_SDK)/.installed
	FABLE_TEST_OLD_SDK_PYTHON="$(CURDIR)/$(OLD_SDK)/bin/python" $(VENV)/bin/python -m pytest -q -n auto

# Runs the rewrites for LangChain, LiteLLM, instructor and pydantic-ai with the real libraries.
test-frameworks: $(VENV)/.installed-dev $(FRAMEWORKS)/.installed
	FABLE_TEST_FRAMEWORKS_PYTHON="$(CURDIR)/$(FRAMEWORKS)/bin/python" $(VENV)/bin/python -m pytest -q -n auto tests/frameworks

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

bench: $(VENV)/.installed
	$(VENV)/bin/python benchmarks/run.py $(ROWS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python $(PIP) --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(VENV)/bin/python $(PIP) --editable ".[dev]"
	touch $@

# Only SDK 0.x still takes `temperature=`, so the programs that use it run there.
$(OLD_SDK)/.installed:
	$(PYTHON) -m venv $(OLD_SDK)
	$(OLD_SDK)/bin/python $(PIP) "anthropic[vertex]==0.121.0"
	touch $@

$(FRAMEWORKS)/.installed: tests/frameworks/requirements.txt
	$(PYTHON) -m venv $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/python $(PIP) --requirement $<
	touch $@
