"""One process of adaparl, and the CPU time and memory that it takes."""

import os
import re
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.programs import ENVIRONMENT, Failure

PATIENCE_SECONDS = 300
# The exit status for a command, a flag, a key or an input that adaparl does not know.
BAD_INPUT = 2
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Refused(Failure):
    """The build does not take what it was given, as when it is older than the feature."""


@dataclass(frozen=True)
class Cost:
    units: int
    cpu_seconds: float
    peak_bytes: int
    note: str = ""


class Process:
    def __init__(self, command: Sequence[object], folder: Path, name: str) -> None:
        self.command = list(map(str, command))
        self.output, self.log = folder / f"{name}.out", folder / f"{name}.log"
        self.cpu_seconds, self.peak_bytes = 0.0, 0
        with self.output.open("w") as output, self.log.open("w") as log:
            self.popen = subprocess.Popen(
                self.command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )

    def has_ended(self) -> bool:
        """Also brings the figures up to date."""
        if self.popen.returncode is None:
            # The peak that `wait4` gives is never below that of the parent, which is this Python.
            with suppress(OSError):
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.popen.pid}/status").read_text()):
                    self.peak_bytes = 1024 * int(peak[1])
            pid, status, usage = os.wait4(self.popen.pid, os.WNOHANG)
            if pid:
                self.popen.returncode = os.waitstatus_to_exitcode(status)
                self.cpu_seconds = usage.ru_utime + usage.ru_stime
        return self.popen.returncode is not None

    def failure(self, what: str) -> Failure:
        kind = Refused if self.popen.returncode == BAD_INPUT else Failure
        return kind(f"`{' '.join(self.command)}` {what}:\n{self.log.read_text()[-2000:]}")

    def wait_until(self, holds: Callable[[], object], look_seconds: float = 0.1) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            if self.has_ended() and not holds():
                raise self.failure(f"ended with status {self.popen.returncode}")
            if time.monotonic() > deadline:
                raise self.failure(f"had not finished after {PATIENCE_SECONDS} s")
            time.sleep(look_seconds)

    def finish(self, units: int) -> Cost:
        """Waits for it to end with status 0."""
        self.wait_until(lambda: self.has_ended() and self.popen.returncode == 0, look_seconds=0.005)
        return Cost(units, self.cpu_seconds, self.peak_bytes)

    def stop(self, units: int) -> Cost:
        """The cost includes the clean stop, in which a worker writes its snapshots and its last files."""
        if not self.has_ended():
            os.kill(self.popen.pid, signal.SIGTERM)
        return self.finish(units)

    def address(self, words: str) -> str:
        """The host and port that follow these words in its log."""
        pattern = re.compile(rf"{words} http://(\S+)\s")
        self.wait_until(lambda: pattern.search(self.log.read_text()))
        return str(pattern.findall(self.log.read_text())[0])

    def wait_for_records(self, stage: str, count: int) -> None:
        """Until each stage whose name starts with `stage` has taken in this many."""
        url = f"http://{self.address('probes and metrics are at')}/metrics"

        def has_taken_all() -> bool:
            with suppress(OSError), LOCAL.open(url, timeout=30) as answer:
                taken = re.findall(rf'records_total{{stage="{stage}[^"]*"}} (\S+)', answer.read().decode())
                return min(map(float, taken), default=0) >= count
            return False

        self.wait_until(has_taken_all)


@contextmanager
def running(command: Sequence[object], folder: Path, name: str) -> Iterator[Process]:
    process = Process(command, folder, name)
    try:
        yield process
    finally:
        process.popen.kill()
        process.popen.wait()
