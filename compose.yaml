# docker compose up                            prepare CWRU, then train the default model; needs no GPU
# docker compose run --rm spdsan               prepare CWRU, then train the SPDSAN paper's system on a GPU
# docker compose run --rm prep-cluster         prepare CWRU on a Dask cluster
name: bdx

x-service: &service
  # The checkout itself is mounted, because Docker would create a missing data/ or runs/ as root.
  volumes: [".:/work"]
  user: "0:0" # only until the entrypoint becomes the owner of /work, and gives up new privileges
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"] # torch.compile loads the libraries that it builds there
  init: true

x-pipeline: &pipeline
  <<: *service
  build: {context: ., dockerfile: docker/Dockerfile, target: pipeline}

x-trainer: &trainer
  <<: *service
  build: {context: ., dockerfile: docker/Dockerfile, target: trainer}
  depends_on: {prep: {condition: service_completed_successfully}}
  shm_size: 2gb
  stop_grace_period: 1m # time to save a checkpoint

services:
  prep:
    <<: *pipeline
    command: bdx-prep cwru --transform cwt ${BDX_PREP_OPTIONS:-}

  train:
    <<: *trainer
    command: bdx-train lmmd --src 0 --tgt 3 ${BDX_TRAIN_OPTIONS:-}

  train-cpu:
    <<: *trainer
    profiles: [cpu]
    command: bdx-train lmmd --src 0 --tgt 3 --device cpu ${BDX_TRAIN_OPTIONS:-}

  spdsan:
    <<: *trainer
    profiles: [gpu]
    command: bdx-train spdsan --src 0 --tgt 3 --device cuda ${BDX_TRAIN_OPTIONS:-}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  # Dask runs any code that it is sent, and every user of the host can reach a container's address, published or not.
  # So the cluster shares the scheduler's network namespace, and listens on that namespace's loopback only.
  scheduler:
    <<: *pipeline
    profiles: [cluster]
    command: dask scheduler --host 127.0.0.1 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0

  worker:
    <<: *pipeline
    profiles: [cluster]
    network_mode: service:scheduler
    command: >-
      dask worker tcp://127.0.0.1:8786 --host 127.0.0.1 --nthreads ${BDX_THREADS:-2}
      --no-dashboard --dashboard-address 127.0.0.1:0
    depends_on: [scheduler]
    deploy:
      replicas: ${BDX_WORKERS:-2}

  prep-cluster:
    <<: *pipeline
    profiles: [cluster]
    network_mode: service:scheduler
    command: bdx-prep cwru --transform cwt --scheduler tcp://127.0.0.1:8786 ${BDX_PREP_OPTIONS:-}
    depends_on: [worker]
