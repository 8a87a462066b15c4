PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test bench gpu-check

install: .venv/train.stamp

.venv/%.stamp: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

demo: .venv/train.stamp
	$(BIN)/python -m bdx_prep.simulate demo
	$(BIN)/bdx-prep demo --config demo/datasets.yaml --out demo/demo-cwt.zarr --overwrite
	@echo "Accuracy on simulated recordings at 1800 rpm, with labels at 1200 rpm only, without and with adaptation:"
	@$(BIN)/bdx-train sweep --store demo/demo-cwt.zarr --methods source-only,lmmd --pairs 1200:1800 --seeds 1 \
		--preset compact --report --out demo/runs
	$(BIN)/python -m bdx_prep.simulate demo/life --life
	@echo "The simulated life of a bearing, watched with no labels. Its alarm gives the exit status 3:"
	@$(BIN)/bdx-prep trend demo/life --rpm 1800 --geometry 9,7.94,39.04 --csv demo/life.csv --report demo/life.html \
		--overwrite || test $$? = 3

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

# fCWT needs NumPy 1, and so an environment of its own.
.venv/fcwt/stamp:
	$(PYTHON) -m venv .venv/fcwt
	.venv/fcwt/bin/python -m pip install --quiet fCWT matplotlib "numpy<2"
	@.venv/fcwt/bin/python -c "import fcwt" || { echo "fCWT needs FFTW (Debian: libfftw3-single3)."; exit 1; }
	touch $@

FCWT_PYTHON ?= .venv/fcwt/bin/python
bench: .venv/bench.stamp $(if $(filter .venv/fcwt/%,$(FCWT_PYTHON)),.venv/fcwt/stamp)
	FCWT_PYTHON=$(FCWT_PYTHON) $(BIN)/python benchmarks/run.py $(ARGS)

# With a torch of the host's own: make gpu-check GPU_PYTHON=python3
GPU_PYTHON ?= $(BIN)/python
gpu-check: $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/train.stamp)
	$(GPU_PYTHON) benchmarks/gpu_check.py $(ARGS)
