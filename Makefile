PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
TEST_OPTIONS ?= --numprocesses auto --maxprocesses 8 --dist loadgroup -q

# Many containers set this. The tests start hundreds of Pythons, and each would take twice as long to import us.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-jax test-jax-quick lowest lint reference wheel-test benchmarks benchmarks-jax

demo: $(VENV)/installed  ## Score a random policy on the benchmark tasks, then film the planner as it solves one.
	$(BIN)/mj-control eval --policy random --episodes 2
	$(BIN)/mj-control video walker-walk --policy planner --steps 400 --out demo/walker-walk.mp4

test: $(VENV)/installed-dev
	$(BIN)/pytest $(TEST_OPTIONS)

test-jax: $(VENV)/installed-dev-jax  ## Every task on every engine, and training: about an hour and a half on 2 cores.
	$(BIN)/pytest $(TEST_OPTIONS) tests/test_jax

test-jax-quick: $(VENV)/installed-dev-jax  ## Every task's lines traced, and a few small tasks on each engine.
	$(BIN)/pytest $(TEST_OPTIONS) tests/test_jax -m "not thorough"

lowest: $(VENV)-lowest/installed  ## Run the tests on the lowest versions that pyproject.toml allows.
	$(VENV)-lowest/bin/python -m pytest $(TEST_OPTIONS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reference: $(VENV)/installed-reference  ## Add dm_control, so that `make test` also compares with it live.

wheel-test: $(VENV)/installed-dev  ## Build an sdist, and from it a wheel, and use that in a new environment.
	rm -rf dist
	$(BIN)/python -m build --quiet
	PYTHON=$(PYTHON) .ci/try-install dist/*.whl --no-compile --constraint constraints.txt

BENCHMARKS := single mechanisms mixed relabel users_tasks reset_lock startup rendering pixel_batch distractions meshes replay gym_vector stand_in parallel_eval large_report planner

benchmarks: $(VENV)/installed-reference $(VENV)-envpool/installed
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done
	for name in batch_envpool async_batch; do $(BIN)/python benchmarks/$$name.py $(VENV)-envpool/bin/python || exit; done

benchmarks-jax: $(VENV)/installed-dev-jax  ## With `pip install playground`, MuJoCo Playground stands beside ours.
	for name in accelerator engine_returns fidelity; do $(BIN)/python benchmarks/$$name.py || exit; done

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(INSTALL) --editable '.[$*]'
	touch $@

# Without setuptools, as from Python 3.12 on, so that a dependency which silently needs it is found out.
$(VENV)-lowest/installed: pyproject.toml .ci/lowest_versions.py
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python .ci/lowest_versions.py > $(@D)/lowest.txt
	$(@D)/bin/pip uninstall --quiet --yes setuptools
	$(@D)/bin/pip install --quiet --disable-pip-version-check --constraint $(@D)/lowest.txt --editable '.[dev]'
	touch $@

$(VENV)-envpool/installed:
	$(PYTHON) -m venv $(VENV)-envpool
	$(VENV)-envpool/bin/pip install --quiet envpool==1.2.5
	touch $@
