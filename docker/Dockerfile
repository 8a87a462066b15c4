# Targets: `pipeline` has bdx-prep and Dask; `trainer` adds bdx-train, with the CUDA libraries of PyPI's torch.
# Build from the root of the checkout: docker build -f docker/Dockerfile --target pipeline .

FROM python:3.11-slim-bookworm AS wheel
WORKDIR /src
COPY pyproject.toml README.md LICENSE datasets.yaml ./
COPY pipeline pipeline
COPY train train
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

# The dependencies come before the code, so that an edit does not fetch torch again.
FROM python:3.11-slim-bookworm AS base
COPY docker/requirements-pipeline.txt /opt/bdx/
RUN pip install --no-cache-dir --no-deps -r /opt/bdx/requirements-pipeline.txt \
    && useradd --uid 1000 bdx \
    && install -d -o bdx -g bdx /work
COPY docker/entrypoint.sh /opt/bdx/
# Any user id may run this, on a read-only root: caches go to the mounted folder, and torch finds a name in USER.
ENV HOME=/tmp \
    USER=bdx \
    BDX_CACHE=/work/data/.cache/downloads \
    HF_HOME=/work/data/.cache/huggingface \
    NUMBA_CACHE_DIR=/work/data/.cache/numba
WORKDIR /work
ENTRYPOINT ["sh", "/opt/bdx/entrypoint.sh"]

FROM base AS pipeline
COPY --from=wheel /wheel /opt/bdx/wheel
RUN pip install --no-cache-dir --no-deps /opt/bdx/wheel/*.whl && pip check
USER bdx
CMD ["bdx-prep", "--help"]

FROM base AS trainer
# torch.compile calls a compiler at run time.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
COPY docker/requirements-trainer.txt /opt/bdx/
RUN pip install --no-cache-dir --no-deps -r /opt/bdx/requirements-trainer.txt
COPY --from=wheel /wheel /opt/bdx/wheel
RUN pip install --no-cache-dir --no-deps /opt/bdx/wheel/*.whl && pip check
USER bdx
CMD ["bdx-train", "--help"]
