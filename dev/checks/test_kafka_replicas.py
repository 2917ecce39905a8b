"""`topics` on a cluster of three brokers."""

from contextlib import ExitStack

from confluent_kafka.admin import AdminClient, ConfigResource
from k8s_node import free_port

# isort: split
import kafka_server
from service import HERE, Service


def test_on_three_brokers_every_topic_has_three_replicas_and_needs_two(tmp_path, adaparl):
    controller, ports = free_port(), [free_port() for _ in range(3)]
    with ExitStack() as running:
        for node, port in enumerate(ports, 1):
            broker = Service(tmp_path / str(node))
            broker.folder.mkdir(exist_ok=True)
            running.callback(broker.stop, patience_seconds=0)
            settings = f"""{(HERE / "kafka.properties").read_text()}
node.id={node}
process.roles={"broker,controller" if node == 1 else "broker"}
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=CLIENT://127.0.0.1:{port}{f",CONTROLLER://127.0.0.1:{controller}" if node == 1 else ""}
broker.session.timeout.ms=30000
log.dirs={broker.folder / "data"}"""
            kafka_server.launch(broker, settings, cluster="AAAAAAAAAAAAAAAAAAAAAw")
        address = f"127.0.0.1:{ports[-1]}"
        adaparl("topics", "--brokers", address, "--set=kafka.partitions=1", "--set=time_zone=UTC")
        admin = AdminClient({"bootstrap.servers": address})
        topics = admin.list_topics(timeout=30).topics
        assert {len(topic.partitions[0].replicas) for topic in topics.values()} == {3}
        configs = admin.describe_configs([ConfigResource("topic", name) for name in topics])
        assert {config.result()["min.insync.replicas"].value for config in configs.values()} == {"2"}
