# A fleet on a laptop, with the settings and the home of the development overlay:
#   export ADAPARL_KEY=$(openssl rand -hex 32)
#   docker compose -f k8s/compose.yaml up --build
name: adaparl

x-settings: &settings
  ADAPARL_KAFKA__BROKERS: kafka:9092
  ADAPARL_MONITOR__LISTEN: 0.0.0.0:9464

x-trusted: &trusted
  image: adaparl:0.1.0
  pull_policy: never
  env_file: base/trusted/fleet.env
  environment: *settings
  depends_on:
    topics: { condition: service_completed_successfully }
  restart: on-failure
  stop_grace_period: 15s
  read_only: true
  cap_drop: [ALL]
  volumes:
    - data:/data
    - ./overlays/development/homes.toml:/etc/adaparl/homes.toml:ro

services:
  kafka:
    image: apache/kafka:4.1.2
    env_file: overlays/development/kafka.env
    environment:
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
    volumes: [kafka:/var/lib/kafka/data]
    networks: [default, cloud]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      start_period: 60s

  mosquitto:
    image: eclipse-mosquitto:2
    volumes: [./overlays/development/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro]
    ports: ["127.0.0.1:1883:1883"]

  topics:
    <<: *trusted
    build: { context: .., dockerfile: k8s/Dockerfile }
    pull_policy: build
    command: [topics]
    depends_on:
      kafka: { condition: service_healthy }

  ingest:
    <<: *trusted
    command: [ingest, --config, /etc/adaparl/homes.toml, --state, /data/state]

  serve:
    <<: *trusted
    command: [serve, --out, /data/archive]
    environment:
      <<: *settings
      ADAPARL_KEY: ${ADAPARL_KEY:?make one with openssl rand -hex 32, and keep it}
    ports: ["127.0.0.1:9464:9464"]

  guard:
    <<: *trusted
    command: [guard, --config, /etc/adaparl/homes.toml, --state, /data/state]

  cloud:
    <<: *trusted
    command: [cloud]
    env_file: base/cloud/cloud.env
    volumes: []
    networks: [cloud]

networks:
  cloud:

volumes:
  data:
  kafka:
