"""The development overlay's Kafka, from its own variables and its own script of ACLs."""

import shlex
from contextlib import contextmanager

from k8s_manifests import K8S, output, pods
from k8s_node import free_port, swapped

# isort: split
import kafka_server
from service import Service


@contextmanager
def development_kafka(node):
    """Gives its address, which the node's pods then use in place of the Service's."""
    broker, variables = Service(node.folder / "kafka"), node.environment(pods("development")["kafka"])
    broker.folder.mkdir(exist_ok=True)
    client, internal, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
    node.addresses["kafka.adaparl.svc:9092"] = client
    swaps = node.addresses | {
        "://:9092": f"://{client}",
        "localhost:9091": internal,
        "localhost:9093": controller,
        "/var/lib/kafka/data": str(broker.folder),
        "$(PASSWORD)": variables["PASSWORD"],
    }
    # The image turns its variables into settings in this way.
    settings = [
        f"{name.removeprefix('KAFKA_').lower().replace('_', '.')}={swapped(value, swaps)}"
        for name, value in variables.items()
        if name.startswith("KAFKA_") and name != "KAFKA_HEAP_OPTS"
    ]
    tool = shlex.join(kafka_server.java("org.apache.kafka.tools.AclCommand"))
    script = (K8S / "overlays/development/acls.sh").read_text().replace("/opt/kafka/bin/kafka-acls.sh", tool)
    try:
        kafka_server.launch(broker, "\n".join(settings))
        output("sh", "-c", script, "acls.sh", internal, timeout=120)
        yield client
    finally:
        broker.stop(patience_seconds=0)
