"""Runs Orrery and its peers side by side on the same data, taking turns, and prints a table.

A wrong answer or a failed request ends the run.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "e2e"))

from http_peers import Nginx, NpmPeer, Orrery  # noqa: E402
from items import item_text  # noqa: E402
from mongo import Mongo  # noqa: E402
from peer import CONNECTIONS, Peer, Run, timed  # noqa: E402
from postgres import Postgres  # noqa: E402

SMALL = 10_000
NUMBERS_PER_ROUND = 10_000_000  # So that no round's inserts meet another's.


def measure(peer: Peer, work: Callable[[Any], Run]) -> Run:
    before = peer.cpu_seconds()
    run = work(peer)
    run.cpu_seconds = peer.cpu_seconds() - before
    return run


def report(title: str, results: dict[Peer, list[Run]]) -> None:
    """Orrery comes first."""
    rates = {p: median(run.operations / run.seconds for run in runs) for p, runs in results.items()}
    ours = next(iter(rates.values()))
    for place, (peer, runs) in enumerate(results.items()):
        latencies = [run.p99_ms for run in runs if run.p99_ms is not None]
        cpu_us = median(run.cpu_seconds / max(run.operations, 1) for run in runs) * 1e6
        cells = [
            "" if place else title,
            peer.name,
            f"{rates[peer]:,.0f}",
            f"{ours / rates[peer]:,.2f}" if place and rates[peer] else "",
            f"{median(latencies):,.1f}" if latencies else "",
            f"{cpu_us:,.1f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


def compare(title: str, peers: Sequence[Peer], rounds: int, work: Callable[[Any], Run]) -> None:
    results: dict[Peer, list[Run]] = {peer: [] for peer in peers}
    for _ in range(rounds):
        for peer in peers:
            results[peer].append(measure(peer, work))
    report(title, results)


def compare_starts(peers: Sequence[Peer]) -> None:
    seen: dict[Peer, list[tuple[float, float]]] = {peer: [] for peer in peers}
    for _ in range(7):
        for peer in peers:
            seconds = timed(1, peer.start).seconds
            time.sleep(0.5)
            seen[peer].append((seconds * 1000, peer.memory_mb()))
            peer.stop()
    for peer, samples in seen.items():
        start_ms, memory_mb = map(median, zip(*samples, strict=True))
        print(f"{peer.name}: answers after {start_ms:.0f} ms, idles in {memory_mb:.0f} MB")


def compare_inserts(peers: Sequence[Any], items: int, seconds: int) -> None:
    """Each goes on until it holds `items`, and is judged on the whole."""
    results: dict[Peer, list[Run]] = {peer: [] for peer in peers}
    for peer in peers:
        peer.create("new")
    while behind := [p for p in peers if sum(run.operations for run in results[p]) < items]:
        for peer in behind:
            first = len(results[peer]) * NUMBERS_PER_ROUND
            results[peer].append(measure(peer, lambda p, n=first: p.insert("new", seconds, n)))
    for peer, runs in results.items():
        total = sum(run.operations for run in runs)
        assert 0 <= peer.count("new") - total <= len(runs) * CONNECTIONS
        spent = [sum(run.seconds for run in runs), median(run.p99_ms or 0 for run in runs)]
        results[peer] = [Run(total, *spent, sum(run.cpu_seconds for run in runs))]
    report(f"Durable indexed inserts, {items:,}", results)


def write_items(folder: Path, count: int) -> Path:
    with (path := folder / f"{count}.jsonl").open("w") as file:
        file.writelines(item_text(number) + "\n" for number in range(count))
    return path


def run_all(folder: Path, stack: ExitStack, large: int, rounds: int, seconds: int) -> None:
    peers = [kind(folder) for kind in (Orrery, NpmPeer, Postgres, Mongo, Nginx)]
    orrery, npm, postgres, mongo, nginx = peers
    compare_starts([orrery, npm])
    for peer in peers:
        peer.start()
        stack.callback(peer.stop)
    few, many = write_items(folder, SMALL), write_items(folder, large)
    npm.fill(SMALL)
    for peer in (orrery, postgres):
        peer.load(SMALL, few)

    print("\n| Work | Server | Per second | Orrery's ratio | p99, ms | Server CPU, µs each |")
    print("|---|---|--:|--:|--:|--:|")
    compare("Point reads", [orrery, npm, postgres, nginx], rounds, lambda p: p.read(SMALL, seconds))
    compare("Upserts of one property", [orrery, npm], rounds, lambda p: p.upsert(SMALL, seconds))
    compare(f"Selective query, {SMALL:,} items", [orrery, npm], 1, lambda p: p.select(SMALL, 10))
    stores = [orrery, postgres, mongo]
    compare("Bulk import, items", stores, 1, lambda p: p.load(large, many))
    title = f"Selective query, {large:,} items"
    compare(title, [orrery, postgres], rounds, lambda p: p.select(large, seconds))
    compare("Scan with GROUP BY, items", stores, rounds, lambda p: p.group(large))
    compare_inserts(stores, large, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000, help="in the large rows")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=5, help="of each round")
    options = parser.parse_args()
    if options.items <= SMALL:
        parser.error(f"--items must be over {SMALL}")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)  # PostgreSQL and nginx may run as other users.
        run_all(Path(folder), stack, options.items, options.rounds, options.seconds)


main()
