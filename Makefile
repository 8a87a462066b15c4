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

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

bench: .venv/bench.stamp
	$(BIN)/python benchmarks/run.py $(ARGS)

# With a torch of the host's own: make gpu-check GPU_PYTHON=python3
GPU_PYTHON ?= $(BIN)/python
gpu-check: $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/train.stamp)
	$(GPU_PYTHON) benchmarks/gpu_check.py $(ARGS)
