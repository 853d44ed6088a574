"""Runs Orrery and its peers side by side on the same data, taking turns, and prints a table.

A wrong answer or a failed request ends the run. The data goes under $TMPDIR, and takes about 20 GB
for each million --items.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "e2e"))

import table  # noqa: E402
from http_peers import Nginx, NpmPeer, Orrery  # noqa: E402
from items import write_items  # noqa: E402
from mongo import Mongo  # noqa: E402
from peer import CONNECTIONS, Peer, Results, Run, Work, measure, take_turns, timed  # noqa: E402
from postgres import Postgres  # noqa: E402

SMALL = 10_000
STARTS = 7
SLOW_PEER_SECONDS = 10  # The npm peer needs so long to answer every connection's query twice.
INSERT_TURN_FACTOR = 5  # Long turns, so that work put off until after one is a small part.
TRIAL_TURNS = 2  # Of inserts, after which the slower peer stops.
NUMBERS_PER_TURN = 10_000_000  # So that no turn's inserts meet another's.


def start_ms(peer: Peer, start: Callable[[], object]) -> float:
    peer.stop()
    return timed(1, start).seconds * 1000


class Comparison:
    def __init__(self, folder: Path, stack: ExitStack, options: argparse.Namespace) -> None:
        self.items_file = folder / "items.jsonl"
        self.large, self.rounds, self.seconds = options.items, options.rounds, options.seconds
        self.orrery, self.npm, self.nginx = Orrery(folder), NpmPeer(folder), Nginx(folder)
        self.postgres, self.mongo = Postgres(folder), Mongo(folder)
        self.stores = [self.orrery, self.postgres, self.mongo]
        self.loads: dict[int, Results] = {}
        for peer in [*self.stores, self.npm, self.nginx]:
            peer.start()
            stack.callback(peer.stop)

    def compare(self, title: str, peers: Sequence[Peer], work: Work, rounds: int = 0) -> None:
        table.rates(title, take_turns(peers, rounds or self.rounds, work))

    def load(self, count: int, peers: Sequence[Peer]) -> Results:
        """Gives a table of so many items to each that does not have it yet."""
        loads = self.loads.setdefault(count, {})
        if lacking := [peer for peer in peers if peer not in loads]:
            file = write_items(self.items_file, range(count))
            loads |= take_turns(lacking, 1, lambda p: p.load(count, file))
            file.unlink()
        return {peer: loads[peer] for peer in peers}

    def compare_on(
        self, count: int, title: str, peers: Sequence[Peer], work: Work, rounds: int = 0
    ) -> None:
        self.load(count, peers)
        self.compare(f"{title}, {count:,} items", peers, work, rounds)

    def starts(self) -> None:
        peers = [self.orrery, self.npm]
        turns = [[start_ms(peer, peer.start) for peer in peers] for _ in range(STARTS)]
        medians = map(median, zip(*turns, strict=True))
        table.costs("Start to first answer", "ms", dict(zip(peers, medians, strict=True)))
        time.sleep(1)
        table.costs("Idle memory", "MB", {peer: peer.memory_mb() for peer in peers})

    def reads(self) -> None:
        peers = [self.orrery, self.npm, self.postgres, self.nginx]
        self.compare_on(SMALL, "Point reads", peers, lambda p: p.read(SMALL, self.seconds))

    def upserts(self) -> None:
        title, peers = "Upserts of one property", [self.orrery, self.npm]
        self.compare_on(SMALL, title, peers, lambda p: p.upsert(SMALL, self.seconds))

    def imports(self) -> None:
        peers = [self.orrery, self.postgres]
        table.rates(f"Bulk import, {self.large:,} items", self.load(self.large, peers))

    def queries(self) -> None:
        title, large = "Selective query", self.large
        peers = [self.orrery, self.npm]
        self.compare_on(SMALL, title, peers, lambda p: p.select(SMALL, SLOW_PEER_SECONDS), 1)
        peers = [self.orrery, self.postgres]
        self.compare_on(large, title, peers, lambda p: p.select(large, self.seconds))

    def scan(self) -> None:
        large = self.large
        self.compare_on(large, "Scan with GROUP BY", self.stores, lambda p: p.group(large))

    def split(self) -> None:
        """Each runs at half its own peak. PostgreSQL has nothing to split, and runs undisturbed."""
        large, orrery, postgres = self.large, self.orrery, self.postgres
        self.load(large, [orrery, postgres])
        peaks = take_turns([orrery, postgres], self.rounds, lambda p: p.mix(large, self.seconds))
        table.rates(f"95% reads at the peak, {large:,} items", peaks)
        half = {peer: median(run.rate for run in runs) / 2 for peer, runs in peaks.items()}
        ours = measure(orrery, lambda p: p.mix(large, lambda: p.cli(large, "split"), half[p]))
        theirs = measure(postgres, lambda p: p.mix(large, round(ours.seconds) + 1, half[p]))
        title = f"The same at half of that, during a split of {ours.seconds:.0f} s"
        table.rates(title, {orrery: [ours], postgres: [theirs]}, by_latency=True)

    def inserts(self) -> None:
        """All take turns until Orrery holds enough items, and each is judged on the whole. A peer
        that is slower ends with a smaller index, which can only flatter it."""
        results: Results = {peer: [] for peer in self.stores}
        seconds = INSERT_TURN_FACTOR * self.seconds
        for peer in self.stores:
            peer.create("new")

        def inserted(peer: Peer) -> int:
            return sum(run.operations for run in results[peer])

        running = list(self.stores)
        while inserted(self.orrery) < self.large:
            first = len(results[self.orrery]) * NUMBERS_PER_TURN
            for peer in running:
                results[peer].append(measure(peer, lambda p, n=first: p.insert("new", seconds, n)))
            if len(results[self.orrery]) == TRIAL_TURNS:
                running.remove(min(running[1:], key=inserted))
        for store in self.stores:
            runs, total = results[store], inserted(store)
            assert 0 <= store.count("new") - total <= len(runs) * CONNECTIONS
            spent = [sum(run.seconds for run in runs), median(run.p99_ms or 0 for run in runs)]
            results[store] = [Run(total, *spent, sum(run.cpu_seconds for run in runs))]
        table.rates(f"Durable indexed inserts, {self.large:,} items", results)

    def point_operations(self, count: int) -> None:
        """In a new process, so that the peak of its memory is theirs."""
        orrery, size = self.orrery, f"{count:,} items"
        starts = [start_ms(orrery, lambda: orrery.start_and_read(count)) for _ in range(STARTS)]
        title = f"Start to first item, {orrery.disk_gb():.1f} GB stored"
        table.costs(title, "ms", {orrery: median(starts)})
        self.compare(f"Point reads, {size}", [orrery], lambda p: p.read(count, self.seconds))
        self.compare(f"Upserts, {size}", [orrery], lambda p: p.upsert(count, self.seconds))
        table.costs("Peak memory meanwhile", "MB", {orrery: orrery.memory_mb("VmHWM")})

    def tenfold(self) -> None:
        orrery, part = self.orrery, self.large // 2
        for count in (part, 10 * part):
            orrery.create(count)
            for first in range(0, count, part):
                file = write_items(self.items_file, range(first, first + part))
                orrery.cli(count, "import", file)
            title = f"Peak memory, up to the import of {count:,} items"
            table.costs(title, "MB", {orrery: orrery.memory_mb("VmHWM")})
            orrery.settle()
            self.point_operations(count)


# In the order in which they run.
ROWS = {
    "start": Comparison.starts,
    "reads": Comparison.reads,
    "upserts": Comparison.upserts,
    "import": Comparison.imports,
    "queries": Comparison.queries,
    "scan": Comparison.scan,
    "split": Comparison.split,
    "inserts": Comparison.inserts,
    "tenfold": Comparison.tenfold,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="all by default")
    parser.add_argument("--items", type=int, default=1_000_000, help="in the large rows")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3, help="of each round")
    options = parser.parse_args()
    if options.items <= 2 * SMALL:
        parser.error(f"--items must be over {2 * SMALL}")
    if options.rounds < 1 or options.seconds < 1:
        parser.error("--rounds and --seconds must be at least 1")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)  # PostgreSQL and nginx may run as other users.
        comparison = Comparison(Path(folder), stack, options)
        table.begin()
        for name, run in ROWS.items():
            if name in options.rows:
                run(comparison)


if __name__ == "__main__":
    main()
