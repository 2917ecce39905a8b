"""A Kubernetes control plane on loopback: etcd, the API server and the Job controller, from conda-forge.

It has no node, so no Pod runs.
"""

import json
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from service import Service, from_conda

PACKAGES = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd", "kustomize=5", "docker-compose"]
PARTS = ["etcd", "kube-apiserver", "kube-controller-manager"]


def tool(name: str) -> str:
    return str(from_conda("kubernetes-1.34", *PACKAGES) / "bin" / name)


def write_kubeconfig(folder: Path, port: int) -> Path:
    """Makes the one account, which may do anything."""
    token = secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "current-context": "dev",
        "contexts": [{"name": "dev", "context": {"cluster": "dev", "user": "admin"}}],
        "clusters": [{"name": "dev", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return folder / "kubeconfig"


def launch(part: Service, flags: dict[str, object], sign_of_life: str) -> None:
    command = [tool(part.folder.name), *(f"--{name}={value}" for name, value in flags.items())]
    part.launch(command, lambda: sign_of_life in part.log.read_text())


def start(etcd: Service, api: Service, controllers: Service) -> Path:
    client, peer = (f"http://127.0.0.1:{port}" for port in etcd.ports(2))
    flags: dict[str, object] = {
        "data-dir": etcd.folder / "data",
        "listen-client-urls": client,
        "advertise-client-urls": client,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    launch(etcd, flags, "ready to serve client requests")

    [port], key = api.ports(1), api.folder / "accounts.key"
    kubeconfig = write_kubeconfig(api.folder, port)
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    flags = {
        "etcd-servers": client,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        # The reconciler refuses a loopback address.
        "endpoint-reconciler-type": "none",
        "cert-dir": api.folder,
        "token-auth-file": api.folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-issuer": f"https://127.0.0.1:{port}",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.96.0.0/24",
        # These two wait for controllers that do not run here.
        "disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection",
    }
    launch(api, flags, "all system priority classes are created successfully")

    flags = {"kubeconfig": kubeconfig, "controllers": "job", "secure-port": 0, "leader-elect": "false"}
    # A service is known by its folder in the command line.
    flags["cert-dir"] = controllers.folder
    launch(controllers, flags, "Starting job controller")
    return kubeconfig


@contextmanager
def control_plane(folder: Path) -> Iterator[Path]:
    """Runs one in `folder`, and gives its kubeconfig."""
    parts = [Service(folder / name) for name in PARTS]
    for part in parts:
        part.folder.mkdir(mode=0o700)
    try:
        yield start(*parts)
    finally:
        for part in reversed(parts):
            part.stop(patience_seconds=0)
