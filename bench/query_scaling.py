"""How the time of indexed queries grows from a small container to a large one.

Both lie on disk in one server, each on one physical partition, and are asked in turn. Each set of
random queries runs twice, since at first only the small container's items are in the cache. Exits
with 1 if the server's time for cached items more than doubles.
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
HEADERS = {"x-ms-documentdb-partitionkeyrangeid": 0, "x-ms-documentdb-populatequerymetrics": True}
# Each is given a random price that has ROWS - 1 others above it. All return ROWS rows.
QUERIES: dict[str, Callable[[int], str]] = {
    "equality": lambda price: f"SELECT * FROM c WHERE c.customer = 'c{price // ROWS}'",
    "range": lambda price: f"SELECT * FROM c WHERE c.price >= {price} AND c.price < {price + ROWS}",
    "equality AND a common value": lambda price: (
        f"SELECT * FROM c WHERE c.paid = true AND c.customer = 'c{price // ROWS}'"
    ),
    "ORDER BY, TOP 10": lambda _: f"SELECT TOP {ROWS} * FROM c ORDER BY c.price DESC",
    "the same, where one item lacks the path": lambda _: (
        f"SELECT TOP {ROWS} * FROM c ORDER BY c.weight"
    ),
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
            if price:
                item["weight"] = price
            print(json.dumps(item | {"price": price, "paid": True}), file=file)
    where = ["--db", "bench", "--container", count, "--partition-key", "/shop"]
    server.cli("import", path, *where, "--throughput", 400, timeout=1800)
    return f"/dbs/bench/colls/{count}"


def measure(server: Server, container: str, text: str) -> tuple[float, float]:
    """The round trip and the server's own part of it, in milliseconds."""
    started = time.perf_counter()
    page = server.rest.query(container, text, None, HEADERS)
    round_trip = (time.perf_counter() - started) * 1000
    assert len(page.expect(200).json["Documents"]) == ROWS
    metrics = dict(m.split("=") for m in page.headers["x-ms-documentdb-query-metrics"].split(";"))
    return round_trip, float(metrics["totalExecutionTimeInMs"])


def one_pass(server: Server, texts: dict[str, list[str]]) -> list[tuple[float, float]]:
    """The medians, small and large, of the round trip and then of the server's part."""
    turns = [
        [measure(server, container, text) for container, text in zip(texts, turn, strict=True)]
        for turn in zip(*texts.values(), strict=True)
    ]
    return [
        (median(small[part] for small, _ in turns), median(large[part] for _, large in turns))
        for part in range(2)
    ]


def compare(server: Server, counts: list[int], queries: int) -> bool:
    containers = {load(server, count): count for count in counts}
    rng, ratios = random.Random(0), []
    print(f"Milliseconds on {counts[0]:,} items and on {counts[1]:,}, and their ratio:\n")
    print("| Query | Cached: round trip | Cached: in the server | First time: in the server |")
    print("|---|--:|--:|--:|")
    for name, text_for in QUERIES.items():
        texts = {
            container: [text_for(rng.randrange(count - ROWS)) for _ in range(queries)]
            for container, count in containers.items()
        }
        _, first_time = one_pass(server, texts)
        round_trip, cached = one_pass(server, texts)
        cells = [f"{a:.2f}, {b:.2f} ({b / a:.1f})" for a, b in (round_trip, cached, first_time)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        ratios.append(cached[1] / cached[0])
    return max(ratios) <= RATIO_MAX


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=500)
    options = parser.parse_args()
    if not ROWS < options.small < options.large or options.small % ROWS or options.large % ROWS:
        parser.error(f"--small and --large must be ascending multiples of {ROWS}, above {ROWS}")
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "--no-throttle", durable=True).start()
        try:
            return 0 if compare(server, [options.small, options.large], options.queries) else 1
        finally:
            server.stop()


if __name__ == "__main__":
    sys.exit(main())
