PYTHON ?= python3
NEWEST_PYTHON ?= python3.14
BIN := .venv/bin

.PHONY: demo test test-lowest test-newest lint keywords docs

demo: .venv/core
	$(BIN)/wordvane demo

test: .venv/test
	$(BIN)/pytest

# The main tests with every dependency at its lower bound.
test-lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable . -r pyproject.toml --extra test
	.venv/lowest/bin/pytest

# The main tests on the newest Python.
test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) .venv/newest
	$(BIN)/uv pip install --quiet --python .venv/newest --editable '.[test]'
	.venv/newest/bin/pytest

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/keywords.py --check
	$(BIN)/mypy
	$(BIN)/lint-imports

keywords: .venv/lint
	$(BIN)/python scripts/keywords.py

# The manual and the reference as a site, which starts at site/index.html. Any warning fails the build.
docs: .venv/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs --doctree-dir .venv/doctrees . site

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# Any extra of pyproject.toml.
.venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
