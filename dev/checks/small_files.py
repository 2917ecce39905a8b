"""An archive of many small files in the layout of 0.1.0, made from a replay's rows."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow.fs import FileSystem

DATA_SETS = ["actions", "decisions"]
DAY_MS = 86_400_000


def rows(store: FileSystem, root: str, data_set: str) -> pa.Table:
    """A data set as a reader of the plain files finds it, by time and user."""
    table = ds.dataset(f"{root}/windows/{data_set}", filesystem=store, format="parquet").to_table()
    return table.sort_by([("time", "ascending"), ("user", "ascending")])


def write(run: Path, store: FileSystem, root: str, partitions: int, files_per_day: int) -> None:
    for data_set in DATA_SETS:
        table = rows(pa.fs.LocalFileSystem(), str(run), data_set)
        users = table["user"].combine_chunks().dictionary_encode().indices.to_numpy()
        for partition in range(partitions):
            own = table.filter(users % partitions == partition)
            periods = own["time"].cast(pa.int64()).to_numpy() // (DAY_MS // files_per_day)
            starts = np.unique(periods, return_index=True)[1].tolist()
            folder = f"{root}/windows/{data_set}/fleet/{partition:04}"
            if store.type_name == "local":
                store.create_dir(folder)
            for start, end in zip(starts, [*starts[1:], len(own)], strict=True):
                progress = json.dumps({"version": "1", "next_offset": end, "next_erasure": 0})
                footer = {"adaparl.format": "1", "adaparl.kafka": progress}
                file = own[start:end].replace_schema_metadata(footer)
                pq.write_table(file, f"{folder}/{start:020}.parquet", filesystem=store)
    with store.open_output_stream(f"{root}/archive.json") as marker:
        marker.write(b'{"version":"1"}\n')
