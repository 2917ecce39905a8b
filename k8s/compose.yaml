# A fleet on a laptop, with the settings and the home of the development overlay:
#   export ADAPARL_KEY=$(openssl rand -hex 32)
#   export ADAPARL_TIME_ZONE=$(timedatectl show --property=Timezone --value)
#   docker compose -f k8s/compose.yaml up --build
name: adaparl

x-settings: &settings
  ADAPARL_KAFKA__BROKERS: kafka-internal:9091
  ADAPARL_MONITOR__LISTEN: 0.0.0.0:9464

x-trusted: &trusted
  image: adaparl:0.3.0
  pull_policy: never
  environment: *settings
  depends_on:
    config: { condition: service_completed_successfully }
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
      # kafka-internal is its address in the default network alone, which the cloud is not in.
      KAFKA_LISTENERS: CLIENT://:9092,INTERNAL://kafka-internal:9091,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: CLIENT://kafka:9092,INTERNAL://kafka-internal:9091
      KAFKA_LISTENER_NAME_CLIENT_PLAIN_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.plain.PlainLoginModule required user_cloud="development";
    volumes: [kafka:/var/lib/kafka/data]
    networks:
      default: { aliases: [kafka-internal] }
      cloud:
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka-internal:9091", --list]
      interval: 15s
      start_period: 60s

  acls:
    image: apache/kafka:4.1.2
    command: [sh, /etc/acls/acls.sh, "kafka-internal:9091"]
    volumes: [./overlays/development/acls.sh:/etc/acls/acls.sh:ro]
    depends_on:
      kafka: { condition: service_healthy }

  mosquitto:
    image: eclipse-mosquitto:2
    volumes: [./overlays/development/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro]
    ports: ["127.0.0.1:1883:1883"]

  topics:
    <<: *trusted
    build: { context: .., dockerfile: k8s/Dockerfile }
    pull_policy: build
    command: [topics]
    env_file: base/trusted/fleet.env
    depends_on:
      acls: { condition: service_completed_successfully }

  config:
    <<: *trusted
    command: [config, apply]
    env_file: base/trusted/fleet.env
    environment:
      <<: *settings
      ADAPARL_TIME_ZONE: ${ADAPARL_TIME_ZONE:?give the homes' zone as an IANA name}
    depends_on:
      topics: { condition: service_completed_successfully }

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
    env_file: [base/cloud/cloud.env, overlays/development/cloud-login.env]
    environment:
      <<: *settings
      ADAPARL_KAFKA__BROKERS: kafka:9092
    volumes: []
    networks: [cloud]

networks:
  cloud: { internal: true }

volumes:
  data:
  kafka:
