"""Building and running the programs that are compared."""

import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

BENCHES = Path(__file__).resolve().parents[1]
ROOT = BENCHES.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
# What `cargo install` builds, and the harness's own programs.
RELEASE = TARGET / "release"
# The build of the packages, with link-time optimisation. Every figure is of this one unless it says otherwise.
DIST = TARGET / "dist"
# The last release, beside which this one is measured. RELEASED_PROGRAMS may name a folder with its `adaparl` and `backlog`.
RELEASED_VERSION, RELEASED_COMMIT = "0.2.0", "4eccdcc"
# What its --version prints. The release got its number only afterwards.
RELEASED_PRINTS = "0.1.0"
RELEASED_SOURCE = ROOT / ".dev" / f"released-{RELEASED_VERSION}"
RELEASED = Path(os.environ.get("RELEASED_PROGRAMS", RELEASED_SOURCE / "target" / "release"))
STREAMS = BENCHES / "kafka-streams"

# The user's own config must not reach the contenders. Every user here is simulated, so the key is no secret.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("ADAPARL_")} | {
    "ADAPARL_KEY": hashlib.sha256(b"benches").hexdigest(),
    "PYTHONPATH": str(BENCHES),
}


class Failure(Exception):
    """Something that makes a figure meaningless."""


def say(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def run(*command: object, allowed: int = 0, **variables: str) -> str:
    """Gives what the command printed. Its status must be 0 or the one allowed."""
    words = list(map(str, command))
    try:
        ended = subprocess.run(
            words, env=ENVIRONMENT | variables, capture_output=True, text=True, check=False
        )
    except FileNotFoundError:
        raise Failure(f"{words[0]} is needed, and was not found") from None
    if ended.returncode not in (0, allowed):
        output = (ended.stdout + ended.stderr)[-3000:]
        raise Failure(f"`{' '.join(words)}` ended with status {ended.returncode}:\n{output}")
    return ended.stdout


def build() -> None:
    say("building")
    run("cargo", "build", "--release", "--workspace", "--manifest-path", ROOT / "Cargo.toml")
    run(
        "cargo",
        "build",
        "--profile=dist",
        "--features=self-contained",
        "--manifest-path",
        ROOT / "Cargo.toml",
    )
    run("mvn", "-B", "-q", "-f", STREAMS / "pom.xml", "compile")


def build_released() -> None:
    if (RELEASED / "adaparl").exists():
        return
    say(f"building {RELEASED_VERSION}")
    if not RELEASED_SOURCE.exists():
        run("git", "clone", "--no-checkout", ROOT, RELEASED_SOURCE)
        run("git", "-C", RELEASED_SOURCE, "checkout", RELEASED_COMMIT)
    manifest, target = RELEASED_SOURCE / "Cargo.toml", RELEASED_SOURCE / "target"
    run("cargo", "build", "--release", "--workspace", "--manifest-path", manifest, "--target-dir", target)
