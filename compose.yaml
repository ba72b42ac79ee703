# A two-node cluster to try Waybill on one machine; see docs/install.md.
# The passwords are examples, and only the hubs' ports are published, on loopback.
name: waybill

x-hub: &hub
  build: .
  command: [serve, --config, /etc/waybill/waybill.yaml]
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 90s
  environment:
    DATABASE_PASSWORD: &database-password ${DATABASE_PASSWORD:-example-password}
    AWS_ACCESS_KEY_ID: waybill
    AWS_SECRET_ACCESS_KEY: &storage-password ${STORAGE_PASSWORD:-example-password}
    AWS_EC2_METADATA_DISABLED: "true"
  volumes:
    - ./deploy/compose/waybill.yaml:/etc/waybill/waybill.yaml:ro
    - keys:/keys
  depends_on:
    postgres: {condition: service_healthy}
    buckets: {condition: service_completed_successfully}
    topics: {condition: service_completed_successfully}
    # Scans and events are retried, so the hubs need not wait for these two.
    clamd: {condition: service_started}
    schema-registry: {condition: service_started}

services:
  hub1:
    <<: *hub
    ports: ["127.0.0.1:8081:8080"]

  hub2:
    <<: *hub
    ports: ["127.0.0.1:8082:8080"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: waybill
      POSTGRES_PASSWORD: *database-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, waybill]
      interval: 2s
      retries: 60

  minio:
    image: &minio-image quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: waybill
      MINIO_ROOT_PASSWORD: *storage-password
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 60

  buckets:
    image: *minio-image
    entrypoint: [sh, -ec]
    command:
      - |
        mc alias set store http://minio:9000 waybill "$$STORAGE_PASSWORD"
        mc mb --ignore-existing store/waybill-partner store/waybill-internal
    environment:
      STORAGE_PASSWORD: *storage-password
    depends_on:
      minio: {condition: service_healthy}

  clamd:
    image: clamav/clamav-debian:1.4 # clamav/clamav is for amd64 alone
    volumes:
      - ./deploy/compose/clamd.conf:/etc/clamav/clamd.conf:ro
      - signatures:/var/lib/clamav

  kafka:
    image: &kafka-image apache/kafka:3.9.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      retries: 30

  topics:
    image: *kafka-image
    entrypoint: [sh, -ec]
    command:
      - |
        for topic in message-received message-sent; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic "$$topic"
        done
    depends_on:
      kafka: {condition: service_healthy}

  schema-registry:
    image: confluentinc/cp-schema-registry:7.9.0
    environment:
      SCHEMA_REGISTRY_HOST_NAME: schema-registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://kafka:9092
    depends_on:
      kafka: {condition: service_healthy}

volumes:
  kafka:
  keys:
  minio:
  postgres:
  signatures:
