"""Starts or stops a single-node Apache Kafka on loopback. `start` prints its host:port as the last line.

Needs Java 17 and Maven. KAFKA_JVM_OPTIONS replaces the JVM's options, which favour a quick start.
"""

import base64
import os
import shutil
import subprocess
import uuid
from pathlib import Path

from service import HERE, Service, arguments, installed, locked

VERSION = "4.1.2"
JVM_OPTIONS = "-Xms128m -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
# On a secure broker each has the password NAME-secret, and only admin has any rights.
USERS = ["admin", "adaparl", "cloud"]


def java(*command: str) -> list[str]:
    maven = ["mvn", "-B", "-q", "-f", str(HERE / "pom.xml"), f"-Dkafka={VERSION}", "-DincludeScope=runtime"]
    jars = installed(
        f"kafka-{VERSION}",
        lambda folder: [*maven, "dependency:copy-dependencies", f"-DoutputDirectory={folder}"],
    )
    options = os.environ.get("KAFKA_JVM_OPTIONS", JVM_OPTIONS).split()
    logging = f"-Dlog4j2.configurationFile={HERE / 'log4j2.properties'}"
    return ["java", *options, logging, "-cp", f"{jars}/*", *command]


def security(folder: Path) -> str:
    """The settings for TLS, SASL and ACLs. Clients trust the certificate in `folder`/broker.crt."""
    key, certificate = folder / "broker.key", folder / "broker.crt"
    if not certificate.exists():
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=localhost"
        names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(key), "-out", str(certificate)]
        subprocess.run(request.split() + names, check=True, capture_output=True)
    (folder / "broker.pem").write_text(key.read_text() + certificate.read_text())
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    login = f'{module} required username="admin" password="admin-secret"'
    accounts = " ".join(f'user_{user}="{user}-secret"' for user in USERS)
    trust = f"ssl.truststore.type=PEM\nssl.truststore.location={certificate}\n"
    (folder / "admin.properties").write_text(
        f"security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config={login};\n{trust}"
    )
    return f"""{trust}
listener.security.protocol.map=CLIENT:SASL_SSL,CONTROLLER:SASL_PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location={folder / "broker.pem"}
sasl.enabled.mechanisms=PLAIN
sasl.mechanism.inter.broker.protocol=PLAIN
sasl.mechanism.controller.protocol=PLAIN
listener.name.client.plain.sasl.jaas.config={login} {accounts};
listener.name.controller.plain.sasl.jaas.config={login} {accounts};
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:admin
"""


def launch(broker: Service, settings: str, cluster: str | None = None) -> None:
    """Starts one node, and formats its storage the first time."""
    file = broker.folder / "server.properties"
    file.write_text(settings)
    if not any(broker.folder.glob("*/meta.properties")):
        cluster = cluster or base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        format_storage = java("kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", str(file))
        subprocess.run(format_storage, check=True, stdout=subprocess.DEVNULL)
    broker.launch(java("kafka.Kafka", str(file)), lambda: "Kafka Server started" in broker.log.read_text())


def start(broker: Service, secure: bool) -> None:
    client, controller = broker.ports(2)
    if not broker.pid():
        settings = f"""{(HERE / "kafka.properties").read_text()}
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=CLIENT://127.0.0.1:{client},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=CLIENT://127.0.0.1:{client}
log.dirs={broker.folder / "data"}
{security(broker.folder) if secure else ""}"""
        launch(broker, settings)
    print(f"127.0.0.1:{client}")


def main() -> None:
    parser = arguments("kafka", __doc__)
    parser.add_argument("--secure", action="store_true", help="start: with TLS, SASL and ACLs")
    parser.add_argument("--kill", action="store_true", help="stop: with SIGKILL, as in a crash")
    parser.add_argument("--wipe", action="store_true", help="stop: and delete every topic")
    options = parser.parse_args()
    with locked(options.dir):
        if options.action == "start":
            start(Service(options.dir), options.secure)
        elif options.action == "status":
            Service(options.dir).report()
        else:
            Service(options.dir).stop(patience_seconds=0 if options.kill or options.wipe else 30)
            if options.wipe:
                shutil.rmtree(options.dir / "data", ignore_errors=True)


if __name__ == "__main__":
    main()
