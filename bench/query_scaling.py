"""How the time of indexed queries grows from a small container to a large one.

Both lie on disk in one server, each on one physical partition. The two are asked in turn, and each
time is the median of whole HTTP round trips. Exits with 1 if a ratio is over 2.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

from harness import Server  # noqa: E402

ROWS = 10
RATIO_MAX = 2
# Each is given a random price that has ROWS - 1 others above it. All return ROWS rows.
QUERIES: dict[str, Callable[[int], str]] = {
    "equality": lambda price: f"SELECT * FROM c WHERE c.customer = 'c{price // ROWS}'",
    "range": lambda price: f"SELECT * FROM c WHERE c.price >= {price} AND c.price < {price + ROWS}",
    "equality AND a common value": lambda price: (
        f"SELECT * FROM c WHERE c.paid = true AND c.customer = 'c{price // ROWS}'"
    ),
    "ORDER BY, TOP 10": lambda _: f"SELECT TOP {ROWS} * FROM c ORDER BY c.price DESC",
    "filter, ORDER BY, TOP 10": lambda price: (
        f"SELECT TOP {ROWS} * FROM c WHERE c.price >= {price} ORDER BY c.price"
    ),
}


def load(server: Server, count: int) -> str:
    """Prices are shuffled, so a query's items are scattered through the store."""
    path = server.folder / f"{count}.jsonl"
    with path.open("w") as file:
        for number, price in enumerate(random.Random(count).sample(range(count), count)):
            item = {"id": str(number), "shop": number % 100, "customer": f"c{price // ROWS}"}
            print(json.dumps(item | {"price": price, "paid": True}), file=file)
    where = ["--db", "bench", "--container", count, "--partition-key", "/shop"]
    server.cli("import", path, *where, "--throughput", 400, timeout=1800)
    return f"/dbs/bench/colls/{count}"


def time_ms(server: Server, container: str, text: str) -> float:
    started = time.perf_counter()
    page = server.rest.query(container, text, None, {"x-ms-documentdb-partitionkeyrangeid": 0})
    spent = time.perf_counter() - started
    assert len(page.expect(200).json["Documents"]) == ROWS
    return spent * 1000


def compare(server: Server, counts: list[int], repeats: int) -> bool:
    containers = {count: load(server, count) for count in counts}
    rng, ratios = random.Random(0), []
    print(f"| Query | {counts[0]:,} items | {counts[1]:,} items | Ratio |\n|---|--:|--:|--:|")
    for name, text_for in QUERIES.items():
        times: dict[int, list[float]] = {count: [] for count in counts}
        for _ in range(repeats):
            for count, container in containers.items():
                text = text_for(rng.randrange(count - ROWS))
                times[count].append(time_ms(server, container, text))
        small, large = map(median, times.values())
        ratios.append(large / small)
        print(f"| {name} | {small:.2f} ms | {large:.2f} ms | {ratios[-1]:.2f} |")
    return max(ratios) <= RATIO_MAX


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=1000)
    options = parser.parse_args()
    if not ROWS < options.small < options.large or options.small % ROWS or options.large % ROWS:
        parser.error(f"--small and --large must be ascending multiples of {ROWS}, above {ROWS}")
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "--no-throttle", durable=True).start()
        try:
            return 0 if compare(server, [options.small, options.large], options.repeats) else 1
        finally:
            server.stop()


if __name__ == "__main__":
    sys.exit(main())
