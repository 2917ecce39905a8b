"""Runs a Pod's container as a local process, with the environment and the files that a kubelet would give it."""

import os
import re
import socket
import subprocess
import urllib.error
import urllib.request

from conftest import BINARY
from k8s_manifests import of_kind
from kafka_rig import Process

LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def swapped(text, swaps):
    """Replaces in one pass, so that no replacement is replaced again."""
    pattern = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(pattern, lambda found: swaps[found[0]], text) if swaps else text


class Container(Process):
    def __init__(self, popen, log, spec, ports):
        super().__init__(popen, log)
        self.spec, self.ports = spec, ports

    def request(self, port, path, body=None, headers=None):
        """The status and the text of its answer on a named port. The status is None until it listens."""
        assert self.popen.poll() is None, self.log.read_text()
        request = urllib.request.Request(f"http://127.0.0.1:{self.ports[port]}{path}", body, headers or {})
        try:
            with LOOPBACK.open(request, timeout=30) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()
        except urllib.error.URLError:
            return None, ""

    def passes(self, probe):
        return self.request(**self.spec[probe]["httpGet"])[0] == 200


class Node:
    """`secrets` are by namespace and name. `addresses` replace the cluster's own wherever they are written."""

    def __init__(self, folder, overlay):
        self.folder, self.secrets, self.addresses, self.containers = folder, {}, {}, []
        self.config_maps = {
            (found["metadata"]["namespace"], found["metadata"]["name"]): found["data"]
            for found in of_kind(overlay, "ConfigMap")
        }

    def claim(self, name):
        folder = self.folder / "claims" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def start(self, pod, extra_environment=None):
        [spec], namespace = pod["spec"]["containers"], pod["metadata"]["namespace"]
        root = self.folder / f"{pod['metadata']['name']}-{len(self.containers)}"
        root.mkdir()
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
        ports = {port["name"]: free_port() for port in spec.get("ports", [])}
        swaps = dict(self.addresses)
        for port in spec.get("ports", []):
            swaps[f"0.0.0.0:{port['containerPort']}"] = f"127.0.0.1:{ports[port['name']]}"
        for mount in spec.get("volumeMounts", []):
            claim = volumes[mount["name"]].get("persistentVolumeClaim")
            swaps[mount["mountPath"]] = str(self.claim(claim["claimName"]) if claim else root / mount["name"])
        for name, volume in volumes.items():
            (root / name).mkdir()
            for file, text in self.files(namespace, volume).items():
                (root / name / file).write_text(swapped(text, swaps) if file.endswith(".toml") else text)

        environment = {name: swapped(value, swaps) for name, value in self.environment(pod).items()}
        command = [
            re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], swapped(word, swaps))
            for word in spec["command"] + spec.get("args", [])
        ]
        environment |= {"PATH": f"{BINARY.parent}:{os.defpath}"} | (extra_environment or {})
        with open(root / "log", "w") as log:
            popen = subprocess.Popen(command, cwd=root, env=environment, stdout=log, stderr=log)
        self.containers.append(Container(popen, root / "log", spec, ports))
        return self.containers[-1]

    def files(self, namespace, volume):
        if "configMap" in volume:
            return self.config_maps[namespace, volume["configMap"]["name"]]
        source = volume.get("secret")
        if not source or (source.get("optional") and (namespace, source["secretName"]) not in self.secrets):
            return {}
        secret = self.secrets[namespace, source["secretName"]]
        return {item["path"]: secret[item["key"]] for item in source.get("items", [])} or secret

    def environment(self, pod):
        [spec], metadata, found = pod["spec"]["containers"], pod["metadata"], {}
        for source in spec.get("envFrom", []):
            [(kind, reference)] = source.items()
            store = {"configMapRef": self.config_maps, "secretRef": self.secrets}[kind]
            found |= store[metadata["namespace"], reference["name"]]
        for variable in spec.get("env", []):
            match variable:
                case {"value": value}:
                    pass
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = self.secrets[metadata["namespace"], name][key]
                case _:
                    path = variable["valueFrom"]["fieldRef"]["fieldPath"]
                    table, key = re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", path).groups()
                    value = metadata[table][key]
            found[variable["name"]] = value
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Prints the logs, which pytest shows after a failure."""
        for container in self.containers:
            container.popen.kill()
            container.popen.wait()
            print(container.log, container.log.read_text(), sep="\n")
