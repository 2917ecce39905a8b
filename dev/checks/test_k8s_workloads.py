"""Each workload's own command, environment and files, as local processes against real servers."""

import copy
import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest
from confluent_kafka import Consumer, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource
from k8s_development import development_kafka
from k8s_manifests import K8S, SERVICES, alert_rules, built, dashboard_queries, of_kind, output, pods
from k8s_node import Node, free_port
from k8s_strimzi import acls, results, strimzi
from kafka_rig import Process, dev, eventually, fleet
from prometheus_client.parser import text_string_to_metric_families
from test_kafka import acl_bindings

KEY, TOKEN = "5a" * 32, "7b" * 32
# The zone is the operator's to give. An action would otherwise take up to six minutes.
QUICK = {"ADAPARL_TIME_ZONE": "Asia/Tokyo", "ADAPARL_THERMOSTAT__STEP_SECONDS": "2"}
MOTION = '{"occupancy":true}'


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with strimzi(tmp_path_factory.mktemp("strimzi")) as broker:
        yield broker


@pytest.fixture
def s3(tmp_path):
    yield dev("s3", "start", "--dir", tmp_path / "s3")
    dev("s3", "stop", "--dir", tmp_path / "s3")


@contextmanager
def mosquitto(folder, config):
    # `user` counts only for root, who would otherwise lose the right to the folder.
    (folder / "mosquitto.conf").write_text(f"user root\n{config}")
    command = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", folder / "mosquitto.conf"]
    with open(folder / "mosquitto.log", "w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            Process(server, folder / "mosquitto.log").wait_for(" running")
            yield
        finally:
            server.kill()


def start_all(node, overlay, environment):
    node.secrets["adaparl", "key"] = {"key": KEY}
    node.start(pods(overlay)["topics"], environment).exits(0)
    assert "time_zone must be given" in node.start(pods(overlay)["config"], environment).exits(2)
    node.start(pods(overlay)["config"], environment | QUICK).exits(0)
    running = {name: node.start(pods(overlay)[name], environment) for name in SERVICES}
    for container in running.values():
        eventually(lambda container=container: container.passes("readinessProbe"))
        assert container.passes("livenessProbe")
    return running


def scrape(running):
    answers = [container.request("monitor", "/metrics") for container in running.values()]
    assert {status for status, _ in answers} == {200}
    families = [family for _, text in answers for family in text_string_to_metric_families(text)]
    return [sample for family in families for sample in family.samples]


def every_stage_has_records(running):
    counts = {s.labels["stage"]: s.value for s in scrape(running) if s.name == "adaparl_records_total"}
    assert len(counts) == len(SERVICES) + 1
    return all(counts.values())


def stop_all(running, overlay):
    for container in running.values():
        container.popen.terminate()
    for name, container in running.items():
        assert container.popen.wait(pods(overlay)[name]["spec"]["terminationGracePeriodSeconds"]) == 0
        log = container.log.read_text()
        assert log and all("level" in json.loads(line) for line in log.splitlines())
        assert KEY not in log and "-secret" not in log


def unserved(query, samples):
    """A query's selectors of our metrics that match no series."""

    def matches(sample, label, operator, value):
        pattern = value if operator == "=~" else re.escape(value)
        return label in sample.labels and bool(re.fullmatch(pattern, sample.labels[label])) != (
            operator == "!="
        )

    return [
        name + labels
        for name, labels in re.findall(r"(adaparl_\w+)(\{.*?\})?", query)
        if not any(
            sample.name == name
            and all(matches(sample, *term) for term in re.findall(r'(\w+)(=~|!=|=)"(.*?)"', labels))
            for sample in samples
        )
    ]


def assert_the_cloud_reads_the_actions_alone(node, address):
    prefix, environment = "ADAPARL_KAFKA__CLIENT__", node.environment(pods("development")["cloud"])
    login = {
        name.removeprefix(prefix).lower().replace("__", "."): value
        for name, value in environment.items()
        if name.startswith(prefix)
    }
    topics = [topic["metadata"]["name"] for topic in of_kind("production", "KafkaTopic")]
    with closing(Consumer(login | {"bootstrap.servers": address, "group.id": "adaparl.cloud"})) as cloud:
        errors = {topic: cloud.list_topics(topic, 30).topics[topic].error for topic in topics}
    assert {topic for topic, error in errors.items() if not error} == {"adaparl.actions", "adaparl.controls"}
    assert {error.code() for error in errors.values() if error} == {KafkaError.TOPIC_AUTHORIZATION_FAILED}


def test_development_carries_a_reading_from_mqtt_to_the_guard_past_a_cloud_with_few_rights(tmp_path):
    port, node = free_port(), Node(tmp_path, "development")
    config = (K8S / "overlays/development/mosquitto.conf").read_text().replace("1883", f"{port} 127.0.0.1")
    node.addresses['host = "mosquitto"'] = f'host = "127.0.0.1"\nport = {port}'
    node.secrets["adaparl", "kafka"] = {"password": "0-secret"}
    with mosquitto(tmp_path, config), development_kafka(node) as address, node:
        running = start_all(node, "development", {})
        assert_the_cloud_reads_the_actions_alone(node, address)
        output(
            "mosquitto_pub", "-h", "127.0.0.1", "-p", port, "-t", "zigbee2mqtt/kitchen_motion", "-m", MOTION
        )
        eventually(lambda: every_stage_has_records(running))
        stop_all(running, "development")
        assert list(node.claim("archive").glob("fleet/windows/actions/**/*.parquet"))
        assert all(list(node.claim(f"state-{name}").glob("state/*")) for name in ["ingest", "guard"])


def secure_mosquitto(folder, port):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mqtt -keyout mqtt.key -out mqtt.crt"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    output(*request.split(), *extensions.split(), cwd=folder)
    output("mosquitto_passwd", "-c", "-b", folder / "passwords", "adaparl", "mqtt-secret")
    files = {"certfile": "mqtt.crt", "keyfile": "mqtt.key", "password_file": "passwords"}
    lines = [f"listener {port} 127.0.0.1", *(f"{key} {folder / name}" for key, name in files.items())]
    return mosquitto(folder, "\n".join(lines))


def production_node(folder, kafka):
    """It has the Secrets that Strimzi makes, and the cloud's copy that docs/kubernetes.md asks for."""
    node = Node(folder, "production")
    node.secrets = {("adaparl", name): secret for name, secret in kafka.secrets.items()}
    node.secrets["adaparl-cloud", "kafka"] = kafka.secrets["cloud"] | kafka.secrets["adaparl-cluster-ca-cert"]
    [cluster] = of_kind("production", "Kafka")
    bootstrap = "{name}-kafka-bootstrap.{namespace}.svc".format(**cluster["metadata"])
    listeners = cluster["spec"]["kafka"]["listeners"]
    node.addresses = {f"{bootstrap}:{listener['port']}": kafka.address() for listener in listeners}
    return node


def assert_the_scalers_see_offsets_and_no_record(kafka, node):
    [login] = of_kind("production", "TriggerAuthentication")
    stores = {"configMapTargetRef": node.config_maps, "secretTargetRef": node.secrets}
    given = {
        entry["parameter"]: stores[kind]["adaparl", entry["name"]][entry["key"]]
        for kind, entries in login["spec"].items()
        for entry in entries
    }
    client = kafka.login(given["username"]) | {
        "sasl.password": given["password"],
        "enable.auto.commit": False,
    }
    for scaler in of_kind("production", "ScaledObject"):
        trigger = scaler["spec"]["triggers"][0]["metadata"]
        assert trigger["bootstrapServers"] in node.addresses
        with closing(Consumer(client | {"group.id": trigger["consumerGroup"]})) as consumer:
            topic = consumer.list_topics(trigger["topic"], 30).topics[trigger["topic"]]
            assert scaler["spec"]["maxReplicaCount"] <= len(topic.partitions)
            offsets = consumer.committed([TopicPartition(topic.topic, n) for n in topic.partitions], 30)
            read = max(offsets, key=lambda partition: partition.offset)
            assert 0 < read.offset <= consumer.get_watermark_offsets(read, 30)[1]
            consumer.assign([TopicPartition(read.topic, read.partition, 0)])
            assert consumer.poll(30).error().code() == KafkaError.TOPIC_AUTHORIZATION_FAILED


def test_production_runs_on_its_own_acls_and_serves_every_metric_that_it_names(tmp_path, kafka, s3):
    port = free_port()
    with secure_mosquitto(tmp_path, port), production_node(tmp_path, kafka) as node:
        node.addresses['host = "mqtt.example"'] = f'host = "127.0.0.1"\nport = {port}'
        node.secrets["adaparl", "mqtt"] = {"password": "mqtt-secret"}
        node.secrets["adaparl", "s3"] = {
            "AWS_ENDPOINT": s3,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "adaparl",
            "AWS_SECRET_ACCESS_KEY": "adaparl-secret",
        }
        running = start_all(node, "production", {"SSL_CERT_FILE": str(tmp_path / "mqtt.crt")})
        # As `kubectl exec` would, in a pod of ingest.
        registering = copy.deepcopy(pods("production")["ingest"])
        (tmp_path / "homes.csv").write_text(f"name,token,zigbee2mqtt\nflat,{TOKEN},flat/zigbee2mqtt\n")
        arguments = [
            "home",
            "add",
            "--config",
            "/etc/adaparl/homes.toml",
            "--from",
            str(tmp_path / "homes.csv"),
        ]
        registering["spec"]["containers"][0]["args"] = arguments
        node.start(registering).exits(0)
        reading = b'{"sensor":"kitchen_motion","value":"on"}'
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        eventually(
            lambda: running["ingest"].request("http", "/v1/homes/flat/readings", reading, bearer)[0] == 200
        )
        eventually(lambda: every_stage_has_records(running))

        eventually(lambda: not unserved("adaparl_last_action_age_seconds", scrape(running)))
        samples = scrape(running)
        queries = [rule["expr"] for rule in alert_rules()] + dashboard_queries()
        # This overlay runs no `import`.
        absent = [selector for query in queries for selector in unserved(query, samples)]
        assert absent == ['adaparl_ready{stage="import"}']
        assert len(unserved('adaparl_lags + adaparl_ready{stage="archive"}', samples)) == 2
        stop_all(running, "production")
        assert_the_scalers_see_offsets_and_no_record(kafka, node)

        # The bucket holds only today, which the audit leaves out.
        audit = pods("production")["audit"]
        audit["metadata"]["labels"] = {"batch.kubernetes.io/job-name": "audit-1"}
        node.start(audit, {"JOB_COMPLETION_INDEX": "0"}).exits(0)
        assert (tmp_path / "claims/reports/audit-1/shards/0/scores.parquet").exists()


def test_the_import_component_runs_an_importer_in_place_of_the_live_homes(tmp_path):
    shutil.copytree(K8S, tmp_path / "k8s")
    overlay = tmp_path / "k8s/overlays/production/kustomization.yaml"
    overlay.write_text(
        overlay.read_text().replace("# - ../../components/import", "- ../../components/import")
    )
    resources = built(overlay.parent)
    replicas = {
        found["metadata"]["name"]: found["spec"].get("replicas")
        for found in resources
        if "spec" in found and found["kind"] in ("Deployment", "StatefulSet")
    }
    assert [replicas[name] for name in ["import", "ingest", "guard", "cloud"]] == [2, 0, 0, 0]
    [settings] = [found["data"] for found in resources if found["metadata"]["name"].startswith("settings-")]
    own = {name: value for name, value in settings.items() if "IMPORT" in name or "ACTIONS" in name}
    with fleet(tmp_path) as rig:
        rig.environment |= {
            name: rig.topic(value) if "TOPIC" in name else value for name, value in own.items()
        }
        rig.create("telemetry", 1)
        rig.run("topics")
        arguments = pods("production")["import"]["spec"]["containers"][0]["args"]
        rig.start(" ".join(arguments)).wait_for("import is ready")


def test_strimzis_topics_and_acls_are_those_of_the_topics_command(tmp_path, kafka, adaparl):
    with production_node(tmp_path, kafka) as node:
        # Strimzi makes the topics, so nobody needs an operator's rights.
        printed = node.start(pods("production")["topics"]).exits(0).partition("Whoever runs")[0].splitlines()
        environment = node.environment(pods("production")["topics"])
    rules = {rule for line in printed if line.startswith("kafka-acls.sh") for rule in acl_bindings(line)}
    users = [user for user in of_kind("production", "KafkaUser") if user["metadata"]["name"] != "scaler"]
    assert rules == {rule for user in users for rule in acls(user)}

    login = kafka.login("admin", "PLAIN")
    settings = {name: value for name, value in environment.items() if "__CLIENT__" not in name}
    flags = [f"--set=kafka.client.{key}={value}" for key, value in login.items()]
    adaparl("topics", "--brokers", kafka.address(), "--set=kafka.prefix=made", *flags, env=settings)
    admin = AdminClient(login)
    topics = admin.list_topics(timeout=30).topics

    def shapes(prefix):
        resources = [ConfigResource("topic", name) for name in topics if name.startswith(prefix)]
        return {
            resource.name.removeprefix(prefix): (
                len(topics[resource.name].partitions),
                {key: entry.value for key, entry in entries.items()},
            )
            for resource, entries in results(admin.describe_configs(resources)).items()
        }

    assert shapes("made.") == shapes("adaparl.") != {}
