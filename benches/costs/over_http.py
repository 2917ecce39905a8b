"""Registering homes, and posting their readings."""

import asyncio
import csv
import itertools
import json
import resource
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import psutil
from harness.programs import Failure
from harness.trial import cpu_seconds

from .case import Case, Measure
from .fleet import SWITCHES, Fleet, home_names
from .process import PATIENCE_SECONDS, Cost

# The answers that ask a client to send its readings again.
TRY_AGAIN = (429, 503)


def home_add(case: Case) -> Cost:
    fleet, homes = Fleet(case, "registry"), home_names(case.sized(100_000))
    (case.folder / "homes.csv").write_text("\n".join(["name", *homes, ""]))
    fleet.run("topics")
    with fleet.start("home", "add", "--from=homes.csv") as process:
        cost = process.finish(len(homes))
        process.output.rename(case.folder / "tokens.csv")
    return cost


async def post_all(address: str, requests: Iterator[bytes], connections: int) -> Counter[int]:
    """Gives how often each status was the answer."""
    answers: Counter[int] = Counter()

    async def connection() -> None:
        reader, writer = await asyncio.open_connection(*address.split(":"))
        for request in requests:
            while True:
                writer.write(request)
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                answers[status := int(head.split()[1])] += 1
                if status not in TRY_AGAIN:
                    break
                await asyncio.sleep(0.1)
            if status != 200 or json.loads(body).get("refused"):
                raise Failure(f"ingest answered {status}: {body.decode()}")
        writer.close()

    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await asyncio.gather(*(connection() for _ in range(connections)))
    except (OSError, EOFError) as cause:
        raise Failure(f"ingest stopped answering: {cause!r}") from None
    return answers


def ingest(requests: int, readings_each: int, connections: int) -> Measure:
    def measure(case: Case) -> Cost:
        case.measured(home_add)
        # Both ends hold a file for each connection, and the usual soft limit is 1,024.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        count, sensors = case.sized(requests), itertools.cycle(SWITCHES)
        said = [{"sensor": next(sensors), "value": ["on", "off"][at % 2]} for at in range(readings_each)]
        body = json.dumps(said if readings_each > 1 else said[0])
        homes = csv.DictReader((case.folder / "tokens.csv").read_text().splitlines())
        posts = [
            f"POST /v1/homes/{home['name']}/readings HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {home['token']}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            for home in itertools.islice(homes, count)
        ]
        with Fleet(case, "registry").start("ingest", "--set=http.listen=127.0.0.1:0") as server:
            address = server.address("ingest is listening on")
            # Reading the registry and freeing it are costs of the homes, and not of their readings.
            watched = psutil.Process(server.popen.pid)
            started, cpu_before = time.monotonic(), cpu_seconds(watched)
            answers = asyncio.run(post_all(address, iter(posts), connections))
            seconds, cpu = time.monotonic() - started, cpu_seconds(watched) - cpu_before
            note = f"{count / seconds:,.0f} requests a second, {answers.total() - count:,} sent again"
            return replace(server.stop(count * readings_each), cpu_seconds=cpu, note=note)

    return measure
