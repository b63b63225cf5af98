# Prefer Python 3.14, for which every extra has wheels. The second directory is for pyenv, whose
# shims fail here if the version in .python-version is not installed.
PYTHON ?= $(or $(shell for directory in . /; do for name in python3.14 python3.15 python3; do \
	(cd $$directory && $$name -c 'import sys; assert sys.version_info >= (3, 14); print(sys.executable)') \
	2>/dev/null && exit; done; done),$(error Python 3.14 or later is required; install it, or set PYTHON))
VENV ?= .venv
BIN := $(VENV)/bin
# pip leaves compiling to the first import, which is quicker if the result is kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train play bench test test-slow test-gpu test-ray soak docs results pictures
.PRECIOUS: $(VENV)/has-%

train: $(VENV)/has-train
	$(BIN)/platformer train classic $(ARGS)

play: $(VENV)/has-play
	$(BIN)/platformer play $(ARGS)

bench: $(VENV)/has-train
	$(BIN)/platformer bench $(ARGS)

test: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-slow: $(VENV)/has-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "slow and not gpu" $(ARGS)

test-gpu: $(VENV)/has-dev
	$(BIN)/pytest -q -m gpu $(ARGS)

test-ray:
	PYTHON="$(PYTHON)" sh .ci/ray $(ARGS)

soak: $(VENV)/has-dev
	$(BIN)/python tests/soak.py 1e9

# Builds site/. A broken link, anchor or docstring is an error.
docs: $(VENV)/has-docs
	$(BIN)/zensical build --clean --strict

# Regenerate the tables and learning curves of docs/benchmark.md.
results: $(VENV)/has-train
	$(BIN)/python -m experiments.benchmark $(ARGS)

pictures: $(VENV)/has-dev
	for script in docs/make_*.py; do $(BIN)/python $$script || exit; done

$(BIN)/pip:
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --only-binary :all: --constraint constraints.txt --editable '.[$*]'
	touch $@
