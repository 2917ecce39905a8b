"""Writes each line of standard input to a Kafka topic, which it creates with one partition if it is missing.

Usage: python3 produce.py TOPIC < FILE, with the brokers in ADAPARL_KAFKA__BROKERS. Needs confluent-kafka.
"""

import os
import sys

from confluent_kafka import KafkaError, Producer
from confluent_kafka.admin import AdminClient, NewTopic

PATIENCE_SECONDS = 60


def main() -> None:
    if len(sys.argv) != 2 or "ADAPARL_KAFKA__BROKERS" not in os.environ:
        sys.exit(__doc__)
    topic, brokers = sys.argv[1], os.environ["ADAPARL_KAFKA__BROKERS"]
    admin = AdminClient({"bootstrap.servers": brokers})
    if topic not in admin.list_topics(timeout=PATIENCE_SECONDS).topics:
        admin.create_topics([NewTopic(topic, 1)])[topic].result()

    # Idempotence keeps the lines in order when a request is retried.
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
    lines = sys.stdin.read().splitlines()
    outcomes: list[KafkaError | None] = []
    for line in lines:
        producer.produce(topic, line, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush(PATIENCE_SECONDS)
    if (written := outcomes.count(None)) < len(lines):
        sys.exit(f"Only {written} of {len(lines)} messages reached {topic}.")
    print(f"Wrote {written} messages to {topic}.")


if __name__ == "__main__":
    main()
