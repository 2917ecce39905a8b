"""Fixtures for the checks that set the binary beside outside implementations."""

import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "adaparl"
# Another build, such as that of an earlier release.
BINARY = Path(os.environ.get("CHECKED_BINARY", BUILT)).resolve()


def run_in(folder: Path, *arguments: object, status: int = 0, env: dict[str, str] | None = None) -> str:
    """Runs the binary, checks its exit status, and gives what it printed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ADAPARL_")}
    ended = subprocess.run(
        [BINARY, *map(str, arguments)],
        cwd=folder,
        env=inherited | (env or {}),
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


@pytest.fixture
def adaparl(tmp_path: Path) -> Callable[..., str]:
    """The binary, in the test's own folder."""
    return partial(run_in, tmp_path)


@pytest.fixture
def shared() -> Path:
    """The folder of real recordings beside the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings are not beside the repository")
    return folder
