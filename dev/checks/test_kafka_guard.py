"""The guard beside a schema registry that is of no use."""

import socket
import subprocess

from k8s_node import free_port
from kafka_rig import fleet
from test_k8s_workloads import mosquitto


def test_a_registry_that_never_answers_holds_up_neither_the_fallback_nor_the_stop(tmp_path):
    port = free_port()
    with (
        socket.create_server(("127.0.0.1", 0)) as registry,
        mosquitto(tmp_path, f"listener {port} 127.0.0.1\nallow_anonymous true"),
        fleet(tmp_path) as rig,
    ):
        rig.run("topics")
        guard = rig.start(
            "guard",
            f"kafka.schema_registry=http://127.0.0.1:{registry.getsockname()[1]}",
            "thermostat.step_seconds=1",
            "mqtt.host=127.0.0.1",
            f"mqtt.port={port}",
            "homes.flat.zigbee2mqtt=z",
            "homes.flat.thermostat={ mode = 'apply', device = 'trv', control_timeout_minutes = 0.15 }",
        )
        guard.wait_for("guard is connected")
        listen = f"mosquitto_sub -h 127.0.0.1 -p {port} -t z/trv/set -C 1 -W 60".split()
        with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as listener:
            rig.produce([("flat", b"\0\0\0\0\x63")], "controls")
            assert listener.communicate()[0].strip() == '{"occupied_heating_setpoint":19.0}'
        guard.stop()
