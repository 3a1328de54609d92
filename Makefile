PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
TEST_OPTIONS ?= --numprocesses auto --maxprocesses 8 --dist loadgroup -q

# Many containers set this. The tests start hundreds of Pythons, and each would take twice as long to import us.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install-all demo docs test test-all test-jax test-jax-quick versions versions-quick lint reference wheel-test benchmarks benchmarks-jax

demo: $(VENV)/installed  ## Score the experts, then film one.
	$(BIN)/mj-control eval --policy expert --episodes 2
	$(BIN)/mj-control video walker-run --policy expert --steps 400 --out demo/walker-run.mp4

docs: $(VENV)/installed-docs  ## The manual as a site, in build/site. It runs the tutorial.
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/site

test: $(VENV)/installed-dev
	$(BIN)/pytest $(TEST_OPTIONS) -m "not thorough"

test-all: $(VENV)/installed-dev  ## Also the slow tests, and every task where `test` takes one of each domain.
	$(BIN)/pytest $(TEST_OPTIONS)

test-jax: $(VENV)/installed-dev-jax  ## Every task on every engine, and training: about an hour and a half on 2 cores.
	$(BIN)/pytest $(TEST_OPTIONS) tests/test_jax

test-jax-quick: $(VENV)/installed-dev-jax  ## Every task's lines traced, and a few small tasks on each engine.
	$(BIN)/pytest $(TEST_OPTIONS) tests/test_jax -m "not thorough"

versions: $(VENV)/installed-dev  ## The tests on the oldest of everything, on MuJoCo 3.11, and on the newest of everything.
	.ci/versions oldest
	.ci/versions middle
	.ci/versions newest
	.ci/versions newest tests/test_jax -m "not thorough"

versions-quick: $(VENV)/installed-dev
	.ci/versions oldest tests/test_project/test_any_version.py tests/test_evaluation/test_lab_files.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32

reference: $(VENV)/installed-reference  ## Add dm_control, so that `make test` also compares with it live.

wheel-test: $(VENV)/installed-dev  ## Build an sdist, and from it a wheel, and use that in a new environment.
	rm -rf dist
	$(BIN)/python -m build --quiet
	PYTHON=$(PYTHON) .ci/try-install dist/*.whl --no-compile --constraint constraints.txt

BENCHMARKS := single mechanisms mixed relabel users_tasks reset_lock startup rendering pixel_batch distractions meshes replay gym_vector stand_in parallel_eval experts collect large_report planner

benchmarks: $(VENV)/installed-reference $(VENV)-envpool/installed
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done
	for name in batch_envpool async_batch scaling; do $(BIN)/python benchmarks/$$name.py $(VENV)-envpool/bin/python || exit; done

benchmarks-jax: $(VENV)/installed-dev-jax  ## With `pip install playground`, MuJoCo Playground stands beside ours.
	$(BIN)/python benchmarks/accelerator.py --engines cpu
	$(BIN)/python benchmarks/accelerator.py --engines warp mjx
	for name in jax_pixels engine_returns fidelity; do $(BIN)/python benchmarks/$$name.py || exit; done

install-all:  ## What CI needs, in one call of pip, which is much quicker than one for each extra.
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[reference,dev-jax,sb3,docs]'
	touch $(VENV)/installed $(addprefix $(VENV)/installed-,reference dev dev-jax sb3 docs)

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(INSTALL) --editable '.[$*]'
	touch $@

$(VENV)-envpool/installed:
	$(PYTHON) -m venv $(VENV)-envpool
	$(VENV)-envpool/bin/pip install --quiet envpool==1.2.5
	touch $@
