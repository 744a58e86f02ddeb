PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-slow lint test-wheel test-sklearn-extra bench bench-lenders

# `make run ARGS="model=logistic kappa=0.1"` passes settings on.
run: .venv/.run
	.venv/bin/vsexplore $(ARGS)

test: .venv/.dev
	.venv/bin/pytest -m "not slow"

test-slow: .venv/.dev
	.venv/bin/pytest -m slow

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

test-wheel: .venv/.dev
	PYTHON=$(PYTHON) bash .ci/wheel

test-sklearn-extra: .venv-sklearn-extra/.ready
	.venv-sklearn-extra/bin/python -c "import sklearn_extra.cluster"
	.venv-sklearn-extra/bin/pytest tests/explain/test_sklearn_extra.py tests/certainty/test_metrics.py
	.venv-sklearn-extra/bin/vsexplore experiment=smoke explainer.backend=clara

bench: .venv-bench/.ready
	.venv-bench/bin/python -m benchmarks.run $(ARGS)

bench-lenders: .venv/.dev
	.venv/bin/python -m benchmarks.lenders $(ARGS)

.venv/.run: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.run
	.venv/bin/python $(PIP) -c constraints.txt -e ".[dev]"
	touch $@

# These two need NumPy below 2, so they take only torch's pin from the constraints.
TORCH = $(shell grep '^torch==' constraints.txt)

.venv-sklearn-extra/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) $(TORCH) -e ".[sklearn-extra]" pytest hypothesis
	touch $@

.venv-bench/.ready: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) $(TORCH) -e . -r benchmarks/requirements.txt
	touch $@
