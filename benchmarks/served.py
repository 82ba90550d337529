"""32 clients read and write through `engrain serve`, against recalling in one process."""

import asyncio
import json
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path
from urllib.parse import urlsplit

from common import filled_store, messages, parser, queries, report

from engrain import Memory
from engrain.server.keys import Keys

CLIENTS = 32
WRITE_SHARE = 0.1


@contextmanager
def running(path: Path, *verb: str) -> Iterator[str]:
    """The URL of the real command on that store."""
    words = [sys.executable, "-m", "engrain", "--db", str(path), *verb, "--port", "0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


class Load:
    """Speaks HTTP by hand, because a full client would take as much of the machine as the server does."""

    def __init__(self, key: str, asked: list[str], told: list[str]) -> None:
        self._key, self._asked, self._told, self._numbers = key, cycle(asked), cycle(told), count()
        self._random = random.Random(0)
        self.counts = Counter[str]()
        self.acknowledged: set[str] = set()

    async def run(self, url: str, seconds: float) -> None:
        until = time.monotonic() + seconds
        await asyncio.gather(*(self._client(urlsplit(url).port, number, until) for number in range(CLIENTS)))

    async def _client(self, port: int | None, number: int, until: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < until:
            route, body, ref = "recall", {"query": next(self._asked)}, None
            if self._random.random() < WRITE_SHARE:
                ref = f"load-{next(self._numbers)}"
                route, body = (
                    "retain",
                    {"messages": [{"id": ref, "content": next(self._told)}], "session": f"c{number}"},
                )
            data = json.dumps(body)
            writer.write(
                f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self._key}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n{data}".encode()
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            succeeded = head.split()[1] == b"200"
            self.counts[route if succeeded else "error"] += 1
            if succeeded and ref:
                self.acknowledged.add(ref)
        writer.close()


def children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    options = parser(__doc__, messages=10_000)
    options.add_argument("--seconds", type=float, default=60)
    options = options.parse_args()
    stored, asked = messages(options.data, options.messages + 2000), queries(options.data)
    random.Random(0).shuffle(asked)
    with filled_store(stored[: options.messages], options.cache) as path, Memory(path) as memory:
        # The server's own upkeep would otherwise spend the minute on the history that was just stored.
        memory.tend()
        memory.recall(asked[-1])
        began, cpu = time.perf_counter(), time.process_time()
        for query in asked[:500]:
            memory.recall(query)
        alone, alone_cpu = 500 / (time.perf_counter() - began), 500 / (time.process_time() - cpu)
        told = [message["content"] for message in stored[options.messages :]]
        load = Load(Keys(memory).create(["default"], write=True).secret, asked, told)
        cpu = children_cpu()
        with running(path, "serve"):
            pass
        starting = children_cpu() - cpu
        with running(path, "serve") as url:
            began = time.perf_counter()
            asyncio.run(load.run(url, options.seconds))
            served = load.counts["recall"] / (time.perf_counter() - began)
        served_cpu = load.counts["recall"] / (children_cpu() - cpu - 2 * starting)
        lost = load.acknowledged - {record.ref for record in memory.records(level="message", status=None)}
    report("errors", load.counts["error"], most=0, note=f"of {load.counts.total():,} requests")
    report("acknowledged writes lost", len(lost), most=0, note=f"of {len(load.acknowledged):,}")
    report("served / in-process recalls a second", served / alone, least=0.5, note=f"{served:.0f} / {alone:.0f}")
    note = f"{served_cpu:.0f} / {alone_cpu:.0f}"
    report("the same, by CPU time, the writes' included", served_cpu / alone_cpu, least=0.5, note=note)


if __name__ == "__main__":
    main()
