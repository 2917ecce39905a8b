"""A fleet's topics as 0.1.0 left them, under today's workers."""

import gzip
import json
from base64 import b64decode

import duckdb
from conftest import ROOT
from kafka_rig import eventually, fleet

# Two homes' first 16 steps: 8 are decided, 4 more wait as observations, and 4 as readings. Ann chose
# `constant` after the 8th. Each record is its offset, its key and its value.
FIXTURE = ROOT / "dev/checks/fixtures/topics-v1.json.gz"


def test_a_released_fleet_goes_on_where_it_stopped(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics", "kafka.partitions=1")
        for topic, records in json.loads(gzip.decompress(FIXTURE.read_bytes())).items():
            written = []
            for offset, key, value in records:
                record = (b64decode(key), b64decode(value))
                # Bookmarks count offsets, so a repeat stands in for each transaction's marker.
                written += [record] * (offset + 1 - len(written) if topic == "observations" else 1)
            rig.produce(written, topic)

        worker = rig.start("serve --out archive")
        archived = tmp_path / "archive/windows/decisions"
        query = f"select user, step, state, action from '{archived}/**/*.parquet' order by user, step"
        eventually(lambda: any(archived.rglob("*.parquet")) and len(duckdb.sql(query).fetchall()) >= 32)
        assert '"constant" (the user\'s own)' in rig.run("user show ann")
        worker.stop()

        rows = duckdb.sql(query).fetchall()
        for own in [rows[:16], rows[16:]]:
            assert [step - own[0][1] for _, step, _, _ in own] == list(range(16))
        assert len(rows) == 32 and len({action for *_, action in rows[8:16]}) == 1
        assert len(rig.consume("actions")) == 32 and not rig.consume("dead-letters")
