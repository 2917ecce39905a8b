"""Starts or stops an S3 server (SeaweedFS) on loopback. `start` prints its URL as the last line.

The access key is `adaparl` and the secret key `adaparl-secret`. The bucket `archive` exists.
It takes `weed` from PATH, or installs it from conda-forge.
"""

import json
import shutil
import urllib.request

from service import Service, arguments, from_conda, locked

IDENTITY = {
    "name": "adaparl",
    "credentials": [{"accessKey": "adaparl", "secretKey": "adaparl-secret"}],
    "actions": ["Admin", "Read", "Write", "List"],
}


def weed() -> str:
    return shutil.which("weed") or str(from_conda("seaweedfs", "seaweedfs") / "bin/weed")


def answers(url: str, body: bytes | None = None) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(urllib.request.Request(url, body, method="PUT" if body else "GET"), timeout=5).close()
    except OSError:
        return False
    return True


def start(server: Service) -> None:
    names = [f"{part}.port{kind}" for part in ["s3", "filer", "master", "volume"] for kind in ["", ".grpc"]]
    ports = dict(zip(names, server.ports(len(names)), strict=True))
    s3, filer = (f"http://127.0.0.1:{ports[name]}" for name in ["s3.port", "filer.port"])
    if not server.pid():
        identities = server.folder / "identities.json"
        identities.write_text(json.dumps({"identities": [IDENTITY]}))
        command = [weed(), "server", "-s3", f"-s3.config={identities}", f"-dir={server.folder}"]
        # Its Iceberg catalogue would listen on one fixed port, which two servers cannot share.
        command += ["-s3.port.iceberg=0"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=64", "-volume.max=100"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        # A write through the filer makes the bucket, and shows that there is a volume to write to.
        server.launch(
            command,
            lambda: answers(f"{s3}/healthz") and answers(f"{filer}/buckets/archive/ready", bytes(4096)),
        )
    print(s3)


def main() -> None:
    options = arguments("s3", __doc__).parse_args()
    with locked(options.dir):
        if options.action == "start":
            start(Service(options.dir))
        elif options.action == "status":
            Service(options.dir).report()
        else:
            Service(options.dir).stop(patience_seconds=0)


if __name__ == "__main__":
    main()
