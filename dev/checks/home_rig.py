"""A household on loopback: Mosquitto, a live run, and the real Home Assistant or zigbee2mqtt."""

import json
import os
import shutil
import socket
import subprocess
import sys
import urllib.parse
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import paho.mqtt.client as mqtt
import yaml
from conftest import BINARY, ROOT
from kafka_rig import Process, eventually, from_manual

sys.path.append(str(ROOT / "dev" / "services"))
from service import from_conda, installed, is_free

HERE = Path(__file__).parent / "home"
HOME_ASSISTANT, ZIGBEE2MQTT = "2026.12.2", "2.14.1"
# What its MQTT integration and its API import, beyond the core.
INTEGRATIONS_NEED = "paho-mqtt SQLAlchemy fnv-hash-fast psutil-home-assistant Pillow aiohasupervisor"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Household:
    """Its broker, with a client that keeps every message."""

    def __init__(self, folder):
        self.folder, self.port, self.processes, self.messages = folder, free_port(), [], []
        (folder / "mosquitto.conf").write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")
        self.start(shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin"), "-c", "mosquitto.conf")
        eventually(lambda: not is_free(self.port))
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda *given: self.messages.append(
            (given[2].topic, given[2].payload.decode())
        )
        self.client.connect("127.0.0.1", self.port)
        self.client.subscribe("#", 1)
        self.client.loop_start()

    def start(self, *command, **environment):
        log = self.folder / f"{len(self.processes)}.log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ADAPARL_")}
        with open(log, "w") as out:
            pipes = {"stdin": subprocess.PIPE, "stdout": out, "stderr": out}
            popen = subprocess.Popen(command, cwd=self.folder, env=inherited | environment, **pipes)
        self.processes.append(Process(popen, log))
        return self.processes[-1]

    def run(self, config, *settings):
        """Only the step and the dwell are shortened."""
        (self.folder / "home.toml").write_text(config)
        quick = ["thermostat.step_seconds=2", "homes.flat.thermostat.dwell_minutes=0"]
        settings = ["mqtt.host=127.0.0.1", f"mqtt.port={self.port}", *quick, *settings]
        flags = [word for setting in settings for word in ["--set", setting]]
        running = self.start(BINARY, "run", "--config", "home.toml", "--out", "flat", *flags)
        running.wait_for("Running live")
        eventually(lambda: self.said("adaparl/adaparl-ingest")[-1:] == ["online"])
        return running

    def say(self, topic, payload, retain=False):
        self.client.publish(topic, payload, 1, retain).wait_for_publish()

    def said(self, topic):
        """All that the broker has had on the topic. Home Assistant may have acted on it before we receive it."""
        # The broker sends to one client in order, so this comes back behind all that it had.
        mark = ("test/mark", uuid.uuid4().hex)
        self.say(*mark)
        eventually(lambda: mark in self.messages)
        return [payload for own, payload in list(self.messages) if own == topic]

    def last(self, topic):
        return json.loads(["{}", *self.said(topic)][-1])

    def status(self, key):
        return self.last("adaparl/flat/status").get(key)

    def guard_is(self, state):
        eventually(lambda: self.status("guard") == state)

    @contextmanager
    def without_a_hold(self):
        before = len(self.said("adaparl/flat/status"))
        yield
        assert "held" not in [json.loads(text)["guard"] for text in self.said("adaparl/flat/status")[before:]]

    def close(self):
        self.client.loop_stop()
        for process in reversed(self.processes):
            process.kill()
            print(process.log.read_text()[-4000:])
        (self.folder / "mqtt.log").write_text("".join(f"{topic} {text}\n" for topic, text in self.messages))


class HomeAssistant:
    """Set up as docs/homes.md says, around the entities of `own`."""

    def __init__(self, household, own, **blueprint):
        python = from_conda("python-3.14", "python=3.14", "pip", "uv") / "bin" / "python"

        def install(folder):
            pip = f"{python.parent}/uv pip install --quiet --python {python} --target {folder}"
            pinned = f"-c {folder}/homeassistant/package_constraints.txt {INTEGRATIONS_NEED}"
            return ["sh", "-c", f"{pip} homeassistant=={HOME_ASSISTANT} && {pip} {pinned}"]

        self.python, self.packages = python, installed(f"home-assistant-{HOME_ASSISTANT}", install)
        self.household, self.folder, self.token = household, household.folder / "ha", ""
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        blueprints = self.folder / "blueprints" / "automation" / "adaparl"
        blueprints.mkdir(parents=True)
        shutil.copy(ROOT / "home" / "blueprint.yaml", blueprints)
        # On a first start it reads no `http:` from YAML, and would listen on every interface.
        http = {
            "server_host": ["127.0.0.1"],
            "server_port": port,
            "cors_allowed_origins": [],
            "ip_ban_enabled": False,
            "login_attempts_threshold": -1,
            "ssl_peer_certificate_remote": False,
            "ssl_profile": "intermediate_v6",
            "use_x_frame_options": True,
            "created_at": "2026-01-01T00:00:00+00:00",
            "error": None,
            "error_message": None,
        }
        stored = {"stable": http, "pending": None, "yaml_migration_done": True}
        (self.folder / ".storage").mkdir()
        (self.folder / ".storage" / "http").write_text(
            json.dumps({"key": "http", "version": 3, "minor_version": 2, "data": stored})
        )
        self.config = dict.fromkeys(["api", "auth", "config", "onboarding"]) | own
        for block in ["mqtt_statestream", "use_blueprint"]:
            self.config |= yaml.safe_load(from_manual("homes.md", "yaml", block))
        self.config["automation"][0]["use_blueprint"]["input"] |= blueprint
        self.launch()
        self.onboard()
        # What needs MQTT starts only with a broker that was known before.
        self.restart()

    def ask(self, path, body=None, form=None):
        data = urllib.parse.urlencode(form) if form else None if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(self.url + path, data and data.encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def peek(self, path):
        with suppress(OSError):
            return self.ask(path)

    def launch(self):
        (self.folder / "configuration.yaml").write_text(yaml.safe_dump(self.config))
        command = [self.python, HERE / "hass.py", "--config", self.folder, "--skip-pip"]
        self.process = self.household.start(*command, PYTHONPATH=str(self.packages))

    def onboard(self):
        """The later steps of onboarding would start integrations that poll public servers."""
        eventually(lambda: self.peek("/api/onboarding"))
        client = {"client_id": f"{self.url}/"}
        owner = {"name": "Owner", "username": "owner", "password": "only a test", "language": "en"}
        code = self.ask("/api/onboarding/users", owner | client)["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code}
        self.token = self.ask("/auth/token", form=grant | client)["access_token"]
        self.wait_until_running()
        flow = self.ask("/api/config/config_entries/flow", {"handler": "mqtt"})["flow_id"]
        plain = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        broker = {"broker": "127.0.0.1", "port": self.household.port, "protocol": "5"}
        made = self.ask(f"/api/config/config_entries/flow/{flow}", broker | {"other_settings": plain})
        assert made["type"] == "create_entry"

    def wait_until_running(self):
        eventually(lambda: (self.peek("/api/config") or {}).get("state") == "RUNNING")

    def restart(self):
        self.process.stop()
        told = len(self.household.said("homeassistant/status"))
        self.launch()
        self.wait_until_running()
        eventually(lambda: "online" in self.household.said("homeassistant/status")[told:])

    def call(self, action, entity, **data):
        self.ask(f"/api/services/{entity.partition('.')[0]}/{action}", {"entity_id": entity} | data)

    def shows(self, entity, attribute=None):
        known = self.peek(f"/api/states/{entity}") or {"state": "", "attributes": {}}
        return known["attributes"].get(attribute) if attribute else known["state"]


class Zigbee2mqtt:
    """Set up as docs/homes.md says. `devices` gives each name's vendor, model and clusters."""

    def __init__(self, household, devices):
        programs = from_conda("node-24", "nodejs=24") / "bin"
        path = f"{programs}:{os.environ['PATH']}"
        npm = [
            "env",
            f"PATH={path}",
            "npm",
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--silent",
        ]
        packages = installed(
            f"zigbee2mqtt-{ZIGBEE2MQTT}",
            lambda folder: [*npm, f"--prefix={folder}", f"zigbee2mqtt@{ZIGBEE2MQTT}"],
        )
        self.addresses = {name: address for address, name in enumerate(devices, 1)}
        folder = household.folder / "z2m"
        folder.mkdir()
        paired = [
            {"address": self.addresses[name], "vendor": vendor, "model": model, "clusters": clusters}
            for name, (vendor, model, clusters) in devices.items()
        ]
        (folder / "devices.json").write_text(json.dumps(paired))
        config = yaml.safe_load(from_manual("homes.md", "yaml", "last_seen")) | {
            "version": 5,
            "mqtt": {"server": f"mqtt://127.0.0.1:{household.port}"},
            "serial": {"port": "/dev/null", "adapter": "zstack"},
            "ota": {"disable_automatic_update_check": True},
            "devices": {f"{at:#018x}": {"friendly_name": name} for name, at in self.addresses.items()},
        }
        config["advanced"]["log_output"] = ["console"]
        (folder / "configuration.yaml").write_text(yaml.safe_dump(config))
        places = {"ZIGBEE2MQTT_DATA": str(folder), "NODE_PATH": str(packages / "node_modules")}
        self.process = household.start(programs / "node", HERE / "radio.js", **places)
        self.process.wait_for("Zigbee2MQTT started")

    def report(self, name, cluster, **attributes):
        self.process.popen.stdin.write(
            json.dumps([self.addresses[name], cluster, attributes]).encode() + b"\n"
        )
        self.process.popen.stdin.flush()
