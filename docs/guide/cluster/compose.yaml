# A bucket, a scheduler and two executors on a network of their own. No port is published.
name: tpcdi

x-keys: &keys
  AWS_ACCESS_KEY_ID: example-key
  AWS_SECRET_ACCESS_KEY: example-secret

x-tpcdi: &tpcdi
  build:
    context: ../../..
    dockerfile: docs/guide/cluster/Dockerfile
  environment:
    <<: *keys
    AWS_ENDPOINT_URL: http://store:8333

services:
  store:
    image: chrislusf/seaweedfs:4.18
    command: server -s3 -ip=store -dir=/data -volume.max=100 -master.telemetry=false
    environment: *keys
    volumes: [objects:/data]

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint:
      - sh
      - -c
      - >-
        until printf 's3.bucket.create -name tpcdi\ns3.bucket.list\n' | weed shell -master=store:9333 | grep -q 'tpcdi.*size';
        do sleep 1; done
    depends_on: [store]

  scheduler:
    <<: *tpcdi
    command: scheduler --listen 0.0.0.0:50050

  executor:
    <<: *tpcdi
    command: executor --scheduler scheduler:50050 --listen 0.0.0.0:50051 --threads 2 --memory-limit 2GB
    depends_on: [scheduler]
    restart: on-failure
    deploy:
      replicas: 2

  # For `docker compose run`.
  tpcdi:
    <<: *tpcdi
    profiles: [caller]
    depends_on:
      bucket:
        condition: service_completed_successfully
      executor:
        condition: service_started

volumes:
  objects:
