"""The archive on a real S3 server and in a folder, read by DuckDB."""

import http.client
import json
import re
import signal
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import pytest
from kafka_rig import dev, eventually, fleet

USERS = ["ann", "bob", "cy", "di"]


@pytest.fixture
def rig(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics")
        rig.start("serve --stage infer,decide")
        yield rig


def counts(files):
    """The rows in some Parquet files, and how many of them are distinct."""
    query = "select count(*), count(distinct (user, step)) from read_parquet(?)"
    return duckdb.execute(query, [[str(file) for file in files]]).fetchall()[0] if files else (0, 0)


def test_a_stale_archiver_neither_shortens_a_file_nor_repeats_a_row(rig):
    def archived():
        return counts(list(rig.folder.glob("archive/windows/decisions/**/*.parquet")))

    rig.live(USERS, range(3))
    stale = rig.start("serve --stage archive --out archive", "archive.flush_seconds=3600")
    rig.decisions(12)
    stale.wait_for("archive-decisions is ready partitions=2")
    time.sleep(1)  # Nothing outside it shows that it has fetched the rows.
    stale.popen.send_signal(signal.SIGSTOP)
    rig.live(USERS, range(3, 6))
    rig.start("serve --stage archive --out archive")
    eventually(lambda: archived() == (24, 24))
    stale.popen.send_signal(signal.SIGCONT)
    stale.wait_for("exists already")
    stale.stop()
    rig.live(USERS, range(6, 7))
    eventually(lambda: archived()[0] >= 28)
    assert archived() == (28, 28)


class Unreliable(BaseHTTPRequestHandler):
    """Passes requests on to the S3 server, but refuses one upload and loses the reply to another."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_upload = self.command == "PUT" and self.path.endswith(".parquet")
        fault = self.server.faults.pop() if is_upload and self.server.faults else None
        if fault == "refuse":
            return self.send_error(403)
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        content = reply.read()
        if is_upload and reply.status == 200:
            self.server.stored[self.path] = body
        if fault != "lose the reply":
            self.send_response(reply.status)
            for name in ["Content-Type", "ETag", "Last-Modified"]:
                self.send_header(name, reply.getheader(name, ""))
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = relay


@pytest.fixture
def s3(rig, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Unreliable) as proxy:
        proxy.upstream = dev("s3", "start", "--dir", tmp_path / "s3").removeprefix("http://")
        proxy.faults, proxy.stored = ["refuse", "lose the reply"], {}
        rig.environment |= {
            "AWS_ENDPOINT": f"http://127.0.0.1:{proxy.server_port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "adaparl",
            "AWS_SECRET_ACCESS_KEY": "adaparl-secret",
        }
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()
    dev("s3", "stop", "--dir", tmp_path / "s3")


def test_s3_gets_every_row_once_through_failed_uploads_and_an_erasure(rig, s3):
    def stored():
        files = {rig.folder / name.replace("/", "_"): body for name, body in s3.stored.copy().items()}
        for file, body in files.items():
            file.write_bytes(body)
        return [
            counts([file for file in files if f"_{data}_" in file.name]) for data in ["actions", "decisions"]
        ]

    for steps in [range(5), range(5, 10)]:
        rig.live(USERS, steps)
        archiver = rig.start("serve --stage archive --out s3://archive/fleet", "time_zone=Asia/Tokyo")
        rows = 4 * steps.stop
        eventually(lambda rows=rows: min(stored())[0] >= rows)
        archiver.stop()
        assert stored() == [(rows, rows)] * 2 and not s3.faults
    rig.run("audit s3://archive/fleet --out report")
    assert json.loads((rig.folder / "report/report.json").read_text())["scope"]["time_zone"] == "Asia/Tokyo"
    assert "20 rows were removed" in rig.run("user erase ann --out s3://archive/fleet")
    assert stored() == [(30, 30)] * 2


def test_an_archiver_is_not_ready_for_as_long_as_its_files_are_refused(rig, s3):
    def readiness():
        with closing(http.client.HTTPConnection(address)) as probe:
            probe.request("GET", "/readyz")
            return probe.getresponse().status

    s3.faults = ["refuse"] * 10_000
    settings = ["archive.flush_seconds=4", "monitor.listen=127.0.0.1:0"]
    archiver = rig.start("serve --stage archive --out s3://archive/fleet", *settings)
    rig.live(USERS, range(2))
    archiver.wait_for("trying again")
    address = re.search(r"127.0.0.1:\d+", archiver.log.read_text())[0]
    eventually(lambda: readiness() == 503)
    for _ in range(15):
        assert readiness() == 503
        time.sleep(0.2)
    s3.faults.clear()
    eventually(lambda: readiness() == 200 and s3.stored)
