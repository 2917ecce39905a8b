"""The application: python -m quix --brokers LIST --prefix NAME, with ADAPARL_KEY set."""

import argparse
import gc
import os

from quixstreams import Application, State
from quixstreams.models import Serializer
from quixstreams.state.memory import MemoryStore

from .records import Outputs, decide


class Field(Serializer):
    """Picks one topic's bytes from the outputs, since a branch for each topic would copy them."""

    def __init__(self, name: str) -> None:
        self.index = Outputs._fields.index(name)

    def __call__(self, value: tuple[bytes, ...], ctx: object) -> bytes:
        return value[self.index]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for required in ["--brokers", "--prefix", "--state-dir", "--compression"]:
        parser.add_argument(required, required=True)
    parser.add_argument("--rocksdb", action="store_true", help="in place of the memory store")
    parser.add_argument("--linger-ms", type=int, default=20)
    options = parser.parse_args()
    secret = bytes.fromhex(os.environ["ADAPARL_KEY"])

    app = Application(
        broker_address=options.brokers,
        consumer_group=f"{options.prefix}.decide",
        processing_guarantee="exactly-once",
        commit_interval=0.1,
        auto_offset_reset="earliest",
        consumer_poll_timeout=0.02,
        # Its checks would run after every record.
        broker_availability_timeout=0,
        state_dir=options.state_dir,
        loglevel="WARNING",
        consumer_extra_config={"fetch.queue.backoff.ms": 10, "socket.nagle.disable": True},
        producer_extra_config={
            "compression.type": options.compression,
            "linger.ms": options.linger_ms,
            "socket.nagle.disable": True,
        },
    )

    def step(value: bytes, user: bytes, _time: int, _headers: object, state: State) -> Outputs | None:
        outputs = decide(secret, user, value, state.get_bytes(b"s"))
        if outputs:
            state.set_bytes(b"s", outputs.snapshot)
        return outputs

    frame = app.dataframe(app.topic(f"{options.prefix}.observations", value_deserializer="bytes"))
    frame.register_store(None if options.rocksdb else MemoryStore)
    frame = frame.apply(step, stateful=True, metadata=True).filter(bool)
    frame = frame.set_timestamp(lambda outputs, *_: outputs.time)
    frame.to_topic(app.topic(f"{options.prefix}.actions", value_serializer=Field("action")))
    frame.to_topic(app.topic(f"{options.prefix}.decisions", value_serializer=Field("decision")))
    gc.freeze()
    gc.set_threshold(100_000)
    app.run()


main()
