# Any Python will do here: it only installs uv, which finds or fetches the one in .python-version.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
UV := .venv-uv/bin/uv
VERSION := $(shell cat .python-version)
INSTALL := $(UV) pip install --quiet --python $(VENV) --constraints constraints.txt
PAPER := $(UV) pip install --quiet --python .venv-paper --constraints .venv-paper/constraints.txt
# Where Python may not write bytecode itself, every job would compile torch again.
export UV_COMPILE_BYTECODE := $(if $(PYTHONDONTWRITEBYTECODE),1,0)

.PHONY: install install-quantized install-paper demo test lint

$(UV):
	$(PYTHON) -m venv --clear .venv-uv
	.venv-uv/bin/python -m pip install --quiet --constraint constraints.txt uv

install: $(VENV)/installed-$(VERSION)

$(VENV)/installed-$(VERSION): pyproject.toml constraints.txt | $(UV)
	$(BIN)/python --version 2>&1 | grep -q '^Python $(VERSION)\.' || $(UV) venv --quiet --clear --seed $(VENV)
	$(INSTALL) --editable '.[test,lint]'
	touch $@

# By name: gptqmodel asks for a newer `packaging` than Snakemake does, which runs with it all the same.
install-quantized: install
	$(INSTALL) accelerate gptqmodel optimum

# An environment of its own, with the tested versions of all that it does not hold back.
# auto-gptq comes last, as its setup imports torch.
install-paper: | $(UV)
	$(UV) venv --quiet --clear --seed .venv-paper
	sed -n 's/^\([a-z-]*\)==.*/^\1==/p' envs/paper-stack.txt | grep -v -f - constraints.txt \
		| cat - envs/paper-stack.txt > .venv-paper/constraints.txt
	$(PAPER) --requirements envs/paper-stack.txt --editable .
	$(PAPER) --no-build-isolation auto-gptq==0.7.1

demo: install
	$(BIN)/answerlens demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(PYTEST)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint
