"""What the development servers share: a folder, loopback ports, and a process that outlives its starter."""

import argparse
import fcntl
import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "adaparl"
START_SECONDS = 180


def arguments(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"dev/{name}", description=description)
    parser.add_argument(
        "action", choices=["start", "stop", "status"], help="status exits with 1 if it is not running"
    )
    parser.add_argument(
        "--dir",
        type=lambda text: Path(text).resolve(),
        default=HERE.parents[1] / ".dev" / name,
        help=f"where its data and log lie (default: .dev/{name})",
    )
    return parser


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lets one process at a time work in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def installed(name: str, install: Callable[[Path], list[str]]) -> Path:
    """The cache's folder `name`, filled once by the command that `install` gives."""
    folder = CACHE / name
    with locked(CACHE):
        if not (folder / ".complete").exists():
            print(f"Installing {name} into {folder}", file=sys.stderr)
            command = install(folder)
            try:
                subprocess.run(command, check=True, stdout=sys.stderr)
            except FileNotFoundError:
                sys.exit(f"{command[0]} is needed to install {name}, and is not on PATH")
            (folder / ".complete").touch()
    return folder


def from_conda(name: str, *packages: str) -> Path:
    return installed(name, lambda folder: [str(HERE.parent / "conda"), str(folder), *packages])


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


class Service:
    """One server, known by its folder. It keeps its data and its ports from one start to the next."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "server.log"

    def pid(self) -> int | None:
        """The server's process, if it runs. Its command names the folder, which a reused id's would not."""
        try:
            pid = int((self.folder / "pid").read_text())
        except FileNotFoundError:
            return None
        listing = ["ps", "-ww", "-o", "args=", "-p", str(pid)]
        command = subprocess.run(listing, capture_output=True, text=True, check=False).stdout
        return pid if str(self.folder) in command else None

    def report(self) -> None:
        if not (pid := self.pid()):
            sys.exit("not running")
        print(f"running as process {pid}")

    def ports(self, count: int) -> list[int]:
        file = self.folder / "ports"
        ports: list[int] = json.loads(file.read_text()) if file.exists() else []
        # Below the range of outgoing connections, one of which could take a port during a restart.
        while len(ports) != count or not (self.pid() or all(map(is_free, ports))):
            ports = random.sample(range(20000, 32000), count)
        file.write_text(json.dumps(ports))
        return ports

    def launch(self, command: list[str], is_ready: Callable[[], bool]) -> None:
        with open(self.log, "w") as log:
            server = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / "pid").write_text(str(server.pid))
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                server.kill()
                sys.exit(f"The server did not start. The end of {self.log}:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self, patience_seconds: float) -> None:
        """Asks the server to end, and kills it once patience runs out."""
        deadline = time.monotonic() + patience_seconds
        if pid := self.pid():
            os.kill(pid, signal.SIGTERM if patience_seconds else signal.SIGKILL)
        while pid := self.pid():
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
                deadline += START_SECONDS
            time.sleep(0.1)
