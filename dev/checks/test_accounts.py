"""A live run under an account of its own, as the systemd unit has it, and its operator's commands as root."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BINARY
from kafka_rig import Process, eventually, table

NOBODY = 65534
AS_SERVICE = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
LISTENING = "ingest is listening on "
CONFIG = """thermostat.step_seconds = 1
archive.flush_seconds = 0
http.listen = "127.0.0.1:0"
homes.flat.token_env = "TOKEN"
"""


@pytest.fixture
def machine():
    if os.geteuid() != 0:
        pytest.skip("only root can act as two accounts")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copy(BINARY, folder)
        (folder / "home.toml").write_text(CONFIG)
        (folder / "state").mkdir(0o700)
        os.chown(folder / "state", NOBODY, NOBODY)
        yield folder


def test_roots_commands_leave_the_folder_to_the_service(machine, adaparl):
    state = machine / "state"

    def serve():
        line = [*AS_SERVICE, machine / "adaparl", "run", "--config", "home.toml", "--out", state]
        with open(machine / "log", "w") as log:
            environment = {"PATH": os.environ["PATH"], "TOKEN": "t" * 32}
            popen = subprocess.Popen(line, cwd=machine, env=environment, stdout=log, stderr=log)
        return Process(popen, machine / "log")

    def has_steps(service, home, token):
        reading = b'{"sensor":"kitchen_motion","value":"on"}'
        eventually(lambda: service.ask(LISTENING, f"/v1/homes/{home}/readings", reading, token)[0] == 200)
        eventually(lambda: "none yet" not in adaparl("user", "show", home, "--out", state))
        assert "decisions" in adaparl("user", "export", home, "--out", state)

    service = serve()
    try:
        has_steps(service, "flat", "t" * 32)
        [loft] = table(adaparl("home", "add", "loft", "--out", state))
        has_steps(service, "loft", loft["token"])
        assert "rows are gone" in adaparl("user", "erase", "flat", "--out", state)
        service.kill()
        [attic] = table(adaparl("home", "add", "attic", "--out", state))
        assert "rows are gone" in adaparl("user", "erase", "loft", "--out", state)
        adaparl("archive", "compact", state)
        assert {path.stat().st_uid for path in state.rglob("*")} == {NOBODY}
        service = serve()
        has_steps(service, "attic", attic["token"])
        service.stop()
    finally:
        service.kill()
