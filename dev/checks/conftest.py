"""Fixtures for the checks that set the binary beside outside implementations."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "adaparl"


@pytest.fixture
def adaparl(tmp_path: Path) -> Callable[..., str]:
    """Runs the binary in the test's own folder, checks its exit status, and gives what it printed."""

    def run(*arguments: object, status: int = 0, env: dict[str, str] | None = None) -> str:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ADAPARL_")}
        ended = subprocess.run(
            [BINARY, *map(str, arguments)],
            cwd=tmp_path,
            env=inherited | (env or {}),
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    return run


@pytest.fixture
def shared() -> Path:
    """The folder of real recordings beside the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings are not beside the repository")
    return folder
