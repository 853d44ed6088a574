"""Splits one large partition on disk while clients write to it.

Prints how long writes were held, the slowest write that a client saw, and the server's memory.
Exits with 1 if writes were held for 100 ms or more.
"""

import argparse
import base64
import itertools
import json
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

from harness import Server  # noqa: E402

CONTAINER = "/dbs/bench/colls/c"
HELD_MS_MAX = 100
WRITERS = 4
MB = 2**20


def item(number: int) -> dict[str, Any]:
    """About 1 KB, most of which does not compress."""
    text = base64.b64encode(random.randbytes(690)).decode()
    return {"id": str(number), "pk": number % 10007, "n": number, "open": True, "text": text}


def load(server: Server, megabytes: int) -> int:
    path = server.folder / "items.jsonl"
    with path.open("w") as file:
        for count in itertools.count():
            if count % 1000 == 0 and file.tell() >= megabytes * MB + count:
                break
            print(json.dumps(item(count), separators=(",", ":")), file=file)
    where = ["--db", "bench", "--container", "c", "--partition-key", "/pk", "--throughput", "400"]
    server.cli("import", path, *where, timeout=3600)
    path.unlink()
    return count


def write_until(server: Server, done: threading.Event, first: int) -> list[float]:
    """Each write's time, in milliseconds."""
    times = []
    for number in itertools.count(first, WRITERS):
        if done.is_set():
            break
        body, started = item(number), time.perf_counter()
        server.rest.post(f"{CONTAINER}/docs", body, pk=body["pk"]).expect(201)
        times.append((time.perf_counter() - started) * 1000)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "--no-throttle", durable=True).start()
        try:
            count = load(server, megabytes)
            server.restart()  # So that the peak of memory is the split's own.
            done, started = threading.Event(), time.perf_counter()
            with ThreadPoolExecutor(WRITERS) as pool:
                writers = [
                    pool.submit(write_until, server, done, count + n) for n in range(WRITERS)
                ]
                try:
                    where = ["--db", "bench", "--container", "c", "--json"]
                    event = json.loads(server.cli("split", *where, timeout=3600).stdout)
                finally:
                    done.set()
            seconds = time.perf_counter() - started
            times = sorted(itertools.chain.from_iterable(each.result() for each in writers))
            report = server.rest.get(f"/_admin{CONTAINER}/partitions").expect(200).json
            assert report["items"] == count + len(times)
            sizes = " and ".join(f"{p['bytes'] / MB:.0f}" for p in report["partitions"])
            print(f"Split {count:,} items into {sizes} MB in {seconds:.0f} s.")
            print(f"Writes were held for {event['heldMs']} ms.")
            print(
                f"{len(times):,} writes meanwhile: median {times[len(times) // 2]:.1f} ms, "
                f"p99 {times[len(times) * 99 // 100]:.1f} ms, slowest {times[-1]:.0f} ms."
            )
            print(f"Peak memory: {server.memory_bytes('VmHWM') / MB:.0f} MB.")
        finally:
            server.stop()
    return int(event["heldMs"] >= HELD_MS_MAX)


if __name__ == "__main__":
    sys.exit(main())
