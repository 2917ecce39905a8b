"""Turns the event file on standard input, such as `adaparl simulate` prints, into a gateway's JSON messages."""

import csv
import json
import sys

for row in csv.DictReader(sys.stdin):
    # A row with no sensor holds only a label, which a real gateway would not know.
    if row["sensor"]:
        device = {"name": row["sensor"]}
        print(json.dumps({"ts": row["time"], "home": row["user"], "device": device, "state": row["value"]}))
