"""Every feature that is timed."""

from dataclasses import dataclass

from . import on_files, on_kafka, over_http
from .case import Measure


@dataclass(frozen=True)
class Feature:
    name: str
    unit: str
    measure: Measure
    # An earlier feature, whose cost this one's is also given as a multiple of.
    relative_to: str | None = None


# The features of a group share their outputs and their topics, which are removed after its last.
GROUPS = [
    [
        Feature("simulate", "step", on_files.simulate),
        Feature("archive-check", "step", on_files.archive_check),
        Feature("archive-erase", "step", on_files.archive_erase),
        Feature("archive-compact", "file", on_files.archive_compact),
    ],
    [
        Feature("replay-csv", "row", on_files.replay("csv")),
        Feature("replay-jsonl", "row", on_files.replay("json")),
        Feature("replay-parquet", "row", on_files.replay("parquet")),
        Feature("sensors", "row", on_files.sensors),
        Feature("eeg", "sample", on_files.eeg),
    ],
    [
        Feature("audit-adaparl", "user", on_files.audit("adaparl")),
        Feature("audit-schedule", "user", on_files.audit("schedule")),
        Feature("audit-log", "user", on_files.foreign_log),
        Feature("merge", "user", on_files.merge),
        Feature("compare", "user", on_files.compare),
    ],
    [
        Feature("send", "step", on_kafka.send),
        Feature("infer", "step", on_kafka.infer),
        Feature("decide", "step", on_kafka.decide),
        Feature("archive", "step", on_kafka.archive),
        Feature("cloud", "step", on_kafka.cloud),
    ],
    [Feature("import", "reading", on_kafka.import_json)],
    [
        Feature("restart-equal-times", "home", on_kafka.restart(choices=1)),
        Feature("restart-own-times", "home", on_kafka.restart(choices=48), "restart-equal-times"),
    ],
    [
        Feature("role-given", "reading", on_kafka.readings_with_role("kitchen")),
        Feature("role-guessed", "reading", on_kafka.readings_with_role(None), "role-given"),
    ],
    [
        Feature("backup", "home", on_kafka.backup),
        Feature("restore", "home", on_kafka.restore),
        Feature("user-list", "home", on_kafka.user_list),
    ],
    [
        Feature("home-add", "home", over_http.home_add),
        Feature("http-single", "reading", over_http.ingest(60_000, readings_each=1, connections=1_000)),
        Feature("http-batch", "reading", over_http.ingest(10_000, readings_each=100, connections=100)),
    ],
]
FEATURES = {feature.name: feature for group in GROUPS for feature in group}
