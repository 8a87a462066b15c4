# docker compose up                            prepare CWRU, then train on the GPU
# docker compose run --rm train-cpu            the same without a GPU
# docker compose run --rm prep-cluster         prepare CWRU on a Dask cluster
name: bdx

x-service: &service
  # The checkout itself is mounted, because Docker would create a missing data/ or runs/ as root.
  volumes: [".:/work"]
  user: "0:0" # only until the entrypoint becomes the owner of /work
  security_opt: ["no-new-privileges:true"]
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
    command: bdx-train lmmd --src 0 --tgt 3 --device cuda ${BDX_TRAIN_OPTIONS:-}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  train-cpu:
    <<: *trainer
    profiles: [cpu]
    command: bdx-train lmmd --src 0 --tgt 3 --device cpu ${BDX_TRAIN_OPTIONS:-}

  # Dask has no authentication, so no port is published.
  scheduler:
    <<: *pipeline
    profiles: [cluster]
    command: dask scheduler --host scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0

  worker:
    <<: *pipeline
    profiles: [cluster]
    command: dask worker tcp://scheduler:8786 --nthreads ${BDX_THREADS:-2} --no-dashboard --dashboard-address 127.0.0.1:0
    depends_on: [scheduler]
    deploy:
      replicas: ${BDX_WORKERS:-2}

  prep-cluster:
    <<: *pipeline
    profiles: [cluster]
    command: bdx-prep cwru --transform cwt --scheduler tcp://scheduler:8786 ${BDX_PREP_OPTIONS:-}
    depends_on: [worker]
