"""Runs a few nodes with very many physical partitions, on one throw-away PostgreSQL server.

Prints what a cluster's bookkeeping costs at that size: the catalog, an idle node, a change of the
catalog, and the loss and the arrival of a node.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests" / "e2e"), str(ROOT / "tools")]

from cluster.postgres import throwaway_postgres  # noqa: E402
from harness import Server  # noqa: E402

RANGES_PER_CONTAINER = 100
RU_PER_NEW_RANGE = 6000
NODES = 3
IDLE_S = 20
MB = 2**20


def cpu_s(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def shares(server: Server) -> list[int]:
    nodes = server.rest.get("/_admin/cluster").expect(200).json["nodes"]
    return [node["partitions"] for node in nodes]


def seconds_until(condition: Callable[[], bool]) -> float:
    started = time.monotonic()
    while not condition():
        time.sleep(0.25)
    return time.monotonic() - started


def is_level(server: Server, nodes: int, total: int) -> bool:
    counts = shares(server)
    return len(counts) == nodes and sum(counts) == total and max(counts) - min(counts) <= 1


def measure(start_node: Callable[[], Server], catalog_bytes: Callable[[], int], total: int) -> None:
    first, *_, last = (start_node() for _ in range(NODES))
    time.sleep(2)
    for number in range(total // RANGES_PER_CONTAINER):
        ru = RANGES_PER_CONTAINER * RU_PER_NEW_RANGE
        first.rest.create_container(throughput=ru, db="bench", name=f"c{number}")
    seconds_until(lambda: is_level(first, NODES, total))
    print(f"{total:,} physical partitions on {NODES} nodes")
    print(f"The catalog: {catalog_bytes() / MB:.2f} MB")

    time.sleep(IDLE_S)
    before = cpu_s(first)
    time.sleep(IDLE_S)
    idle = (cpu_s(first) - before) / IDLE_S
    print(f"An idle node: {idle:.0%} of a core, {first.memory_bytes() / MB:.0f} MB")

    started = time.monotonic()
    for number in range(10):
        first.rest.post("/dbs", {"id": f"d{number}"}).expect(201)
    print(f"A change of the catalog: {(time.monotonic() - started) * 100:.0f} ms")

    last.kill()
    lost = seconds_until(lambda: is_level(first, NODES - 1, total))
    print(f"A killed node's partitions have new owners after {lost:.1f} s")
    start_node()
    joined = seconds_until(lambda: is_level(first, NODES, total))
    print(f"A new node has its share after {joined:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--partitions", type=int, default=10_000, help="a multiple of 100")
    total = parser.parse_args().partitions // RANGES_PER_CONTAINER * RANGES_PER_CONTAINER
    with ExitStack() as stack:
        postgres = stack.enter_context(throwaway_postgres())

        def start_node() -> Server:
            server = Server(stack.enter_context(tempfile.TemporaryDirectory()))
            server.storage = ["--store", postgres.url()]
            stack.callback(server.stop)
            return server.start()

        def catalog_bytes() -> int:
            return int(postgres.sql("SELECT sum(length(value)) FROM orrery.catalog"))

        measure(start_node, catalog_bytes, total)


if __name__ == "__main__":
    main()
