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
from confluent_kafka import OFFSET_END, TopicPartition
from kafka_rig import START_MS, STEP_MS, decode, dev, eventually, fleet

USERS = ["ann", "bob", "cy", "di"]
DAY_MS = 86_400_000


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


def archived(rig):
    try:
        return counts(list(rig.folder.glob("archive/windows/decisions/**/*.parquet")))
    except duckdb.IOException:  # A file was merged away.
        return archived(rig)


def test_old_actions_are_stamped_within_the_retention(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics", "kafka.ticks=live")
        rig.live(USERS, range(3))
        rig.start("serve --stage infer,decide")
        for message in rig.consume("actions", 12):
            stamp, now = message.timestamp()[1], time.time() * 1000
            assert stamp % DAY_MS == 0 and now - 2.1 * DAY_MS < stamp < now - DAY_MS
            assert decode("public/action", message.value())["step"] * STEP_MS < START_MS + DAY_MS


def test_a_first_archiver_behind_the_retention_records_the_gap(rig):
    rig.live(USERS, range(3))
    rig.decisions(12)
    ends = [TopicPartition(rig.topic("decisions"), partition, OFFSET_END) for partition in [0, 1]]
    for deleted in rig.admin.delete_records(ends).values():
        deleted.result()
    rig.live(USERS, range(3, 6))
    archiver = rig.start("serve --stage archive --out archive")
    eventually(lambda: archived(rig) == (12, 12))
    archiver.stop()
    assert "were deleted before they were archived" in rig.run("archive check archive", status=1)


def test_an_erasure_is_carried_out_after_its_topic_was_recreated(rig):
    rig.live(USERS, range(3))
    rig.start("serve --stage archive --out archive")
    eventually(lambda: archived(rig) == (12, 12))
    assert "rows are gone" in rig.run("user erase ann")
    rig.recreate("erasures")
    said = rig.run("user erase bob")
    assert "rows are gone" in said and "were removed" not in said
    assert archived(rig) == (6, 6)


def test_an_erasure_that_its_topic_has_lost_still_reaches_the_archive(rig):
    rig.live(USERS, range(3))
    rig.decisions(12)
    assert "No archiver has confirmed" in rig.run("user erase ann")
    rig.recreate("erasures")
    rig.start("serve --stage archive --out archive")
    eventually(lambda: archived(rig)[0] >= 9)
    rig.run("user show ann", status=2)
    assert archived(rig) == (9, 9)


def test_an_archive_refuses_a_recreated_topic_even_once_it_is_longer(rig):
    rig.live(USERS, range(2))
    archiver = rig.start("serve --stage archive --out archive")
    eventually(lambda: archived(rig) == (8, 8))
    archiver.stop()
    rig.processes[1].stop()
    rig.recreate("decisions")
    rig.live(USERS, range(2, 10))
    rig.start("serve --stage infer,decide")
    rig.decisions(32)
    assert "give new topics a new --out" in rig.run("serve --stage archive --out archive", status=2)
    rig.start("serve --stage archive --out new")
    eventually(lambda: counts(list(rig.folder.glob("new/windows/actions/**/*.parquet"))) == (32, 32))


def test_a_stale_archiver_neither_shortens_a_file_nor_repeats_a_row(rig):
    rig.live(USERS, range(3))
    stale = rig.start("serve --stage archive --out archive", "archive.flush_seconds=3600")
    rig.decisions(12)
    stale.wait_for("archive-decisions is ready partitions=2")
    time.sleep(1)  # Nothing outside it shows that it has fetched the rows.
    stale.popen.send_signal(signal.SIGSTOP)
    rig.live(USERS, range(3, 6))
    rig.start("serve --stage archive --out archive")
    eventually(lambda: archived(rig) == (24, 24))
    stale.popen.send_signal(signal.SIGCONT)
    stale.wait_for("has another writer")
    stale.stop()
    rig.live(USERS, range(6, 7))
    eventually(lambda: archived(rig)[0] >= 28)
    assert archived(rig) == (28, 28)


class Unreliable(BaseHTTPRequestHandler):
    """Passes requests on to the S3 server, but for the faults that it is given for uploads."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_upload = self.command == "PUT" and self.path.endswith(".parquet")
        fault = self.server.faults.pop() if is_upload and self.server.faults else None
        if fault == "refuse":
            return self.send_error(403)
        if fault == "conflict":
            return self.send_error(409, "ConditionalRequestConflict")
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        content = reply.read()
        if is_upload and reply.status == 200:
            self.server.stored[self.path] = body
        if self.command == "POST" and reply.status == 200:
            for key in re.findall("<Key>(.*?)</Key>", body.decode()):
                self.server.stored.pop(f"/archive/{key}", None)
        if fault != "lose the reply":
            self.send_response(reply.status)
            for name in ["Content-Type", "ETag", "Last-Modified"]:
                self.send_header(name, reply.getheader(name, ""))
            self.send_header("Content-Length", reply.getheader("Content-Length", len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = relay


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

    rig.processes[-1].wait_for("decide is ready")
    rig.run("config apply", "time_zone=Asia/Tokyo")
    for steps in [range(5), range(5, 10)]:
        rig.live(USERS, steps)
        archiver = rig.start("serve --stage archive --out s3://archive/fleet")
        rows = 4 * steps.stop
        eventually(lambda rows=rows: min(stored())[0] >= rows)
        archiver.stop()
        assert stored() == [(rows, rows)] * 2 and not s3.faults
    rig.run("audit s3://archive/fleet --out report")
    assert json.loads((rig.folder / "report/report.json").read_text())["scope"]["time_zone"] == "Asia/Tokyo"
    assert "20 rows were removed" in rig.run("user erase ann --out s3://archive/fleet")
    assert stored() == [(30, 30)] * 2
    # S3 stores nothing when it answers 409.
    for user in ["bob", "cy"]:
        s3.faults = ["conflict"] * 2
        rig.run(f"archive erase s3://archive/fleet {user}")
    assert stored() == [(10, 10)] * 2
    rig.run("archive check s3://archive/fleet")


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
