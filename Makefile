PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check
# A worker for each core, so each keeps to one thread.
PYTEST = OMP_NUM_THREADS=1 .venv/bin/pytest -n auto --maxprocesses 8 --dist worksteal

.PHONY: run test test-slow browser lint test-wheel test-sklearn-extra bench bench-lenders

# `make run ARGS="model=logistic kappa=0.1"` passes settings on.
run: .venv/.run
	.venv/bin/vsexplore $(ARGS)

test: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev
	$(PYTEST) -m slow

# The pages' tests need Chromium on the PATH and the accessibility checker axe, or else they skip.
browser: .venv/.dev
	npm install --silent --no-save --no-audit --no-fund --prefix .venv axe-core@4.14.1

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

bench: .venv-bench/.ready .venv-jax/.ready
	.venv-bench/bin/python -m benchmarks.run $(ARGS)

bench-lenders: .venv/.dev
	.venv/bin/python -m benchmarks.lenders $(ARGS)

.venv/.run: pyproject.toml constraints.txt vsexplore/_version.py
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

# Peers are installed one by one, so that one which fails costs only its own rows.
install_peers = for peer in $$(grep -o '^[^\# ]*' $(1)); do \
	$(@D)/bin/python $(PIP) $(2) $$peer || echo "Could not install $$peer: it is left out."; done

.venv-bench/.ready: pyproject.toml constraints.txt benchmarks/requirements.txt benchmarks/peers.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) $(TORCH) -e . -r benchmarks/requirements.txt
	$(call install_peers,benchmarks/peers.txt,-c benchmarks/requirements.txt)
	touch $@

# JAX needs NumPy 2.
.venv-jax/.ready: constraints.txt benchmarks/jax_peers.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) -c constraints.txt numpy
	$(call install_peers,benchmarks/jax_peers.txt,-c constraints.txt)
	touch $@
