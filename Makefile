PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
# Without byte code, each job would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-install test-lowest test-slurm lint benchmark validate install

run: install
	$(BIN)/ehrdrift run --cores $(CORES)

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadgroup

# A clean install of the wheel, whose dependencies must need no compiler on Linux or Apple silicon.
test-install: install
	rm -rf dist
	$(BIN)/uv build --quiet --wheel
	$(BIN)/uv venv --quiet --python $(BIN)/python dist/venv
	$(BIN)/uv pip install --quiet --python dist/venv --constraint envs/constraints.txt dist/*.whl
	cd dist && venv/bin/ehrdrift run
	for platform in aarch64-apple-darwin x86_64-manylinux_2_28; do \
		$(BIN)/uv pip compile --quiet pyproject.toml --python-platform $$platform \
			--only-binary :all: --no-binary connection-pool > /dev/null || exit; \
	done

# The demo on the lowest versions that pyproject.toml allows, of those with wheels for this Python.
# The demo reads no file of a user's, so the reader is tested there too.
test-lowest: install
	rm -rf .venv/lowest
	$(BIN)/uv venv --quiet --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct \
		--only-binary :all: --no-binary connection-pool --requirement pyproject.toml
	$(BIN)/uv pip install --quiet --python .venv/lowest --no-deps .
	cd .venv/lowest && bin/ehrdrift run
	$(BIN)/uv pip install --quiet --python .venv/lowest --constraint envs/constraints.txt \
		pytest hypothesis odfpy xlwt
	.venv/lowest/bin/pytest --quiet tests/sources/test_kinds_of_file.py

test-slurm: .venv/slurm
	PYTHONPATH=$(CURDIR)/src:$(CURDIR)/.venv/slurm tests/cluster/with-slurm $(BIN)/pytest tests/cluster

lint: .venv/neural
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

benchmark: .venv/neural
	$(BIN)/python benchmarks/run.py

validate: install
	$(BIN)/python tests/validate_verdicts.py
	$(BIN)/python tests/validate_diagnosis.py

install: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
	touch $@

# torch is large, and the demo does not need it.
.venv/neural: .venv/installed
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[neural]'
	touch $@

# Kept off the path: once installed, the plugin calls Slurm at every start of Snakemake.
.venv/slurm: .venv/installed
	rm -rf $@
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --no-deps --target $@ \
		snakemake-executor-plugin-slurm snakemake-executor-plugin-slurm-jobstep
