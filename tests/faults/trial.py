"""One run: a cluster in network namespaces, its clients, and faults."""

import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from clients import (
    CONTAINER,
    COUNTERS,
    ITEMS,
    LEDGERS,
    UPSERT,
    Auditor,
    Bookkeeper,
    FeedReader,
    Registers,
    Session,
    item,
    populate,
)
from history import NO_ANSWER, History
from nemesis import HALF_CUT, WAYS, Nemesis, Steps, interleave, rest_for, until
from reshaper import Reshaper, add_ballast

from cluster.hosts import Network, temporary_folder
from cluster.local import WRITE_REGION, Cluster, Plan, running_cluster
from cluster.node import Node
from follower import ALL, LATEST
from harness import Rest

CLIENTS = [Registers] * 4 + [Session] * 3 + [Bookkeeper] * 2 + [Auditor]
FEEDS = [("latest-version", LATEST, "Eventual"), ("all-versions", ALL, "Strong")]
PROBES = [f"probe{number}" for number in range(24)]  # Enough to fall in every partition.


class Trial:
    def __init__(self, cluster: Cluster, network: Network, seed: int) -> None:
        self.cluster, self.history = cluster, History()
        self.writers = [node for node in cluster.nodes if node.region == WRITE_REGION]
        self.reshaper = Reshaper(self.writers, self._rests(timeout_s=8))
        self.nemesis = Nemesis(cluster, network, self.reshaper, seed)
        self.recoveries: dict[tuple[str, str], list[float]] = defaultdict(list)

    def _rests(self, timeout_s: float) -> dict[str, Rest]:
        return {node.name: Rest(node, timeout=timeout_s) for node in self.cluster.nodes}

    @contextmanager
    def under_load(self) -> Iterator[None]:
        rest = Rest(self.writers[0])
        populate(rest)
        add_ballast(rest)
        shared = self.history, self._rests(timeout_s=2), [node.name for node in self.writers]
        clients = [kind(number, *shared) for number, kind in enumerate(CLIENTS)]
        readers = [FeedReader(n, *shared).follow(*feed) for n, feed in enumerate(FEEDS)]
        actors, finished = [*clients, *readers, self.reshaper], threading.Event()
        with ThreadPoolExecutor(len(actors)) as pool:
            running = [pool.submit(actor.run, finished) for actor in actors]
            try:
                yield
            finally:
                finished.set()
        for future in running:
            future.result()
        self._restart_nodes()
        self._read_what_is_left(readers)

    def _restart_nodes(self) -> None:
        """So that what is read next comes from PostgreSQL, and from no cache."""
        nodes = self.cluster.nodes
        interleave(*map(self.nemesis.revive, nodes))
        for node in nodes:
            node.kill()
        for node in nodes:
            node.launch()
        interleave(*map(self.nemesis.revive, nodes))
        with self._noting_failure("the restarted cluster"):
            interleave(self._settled())

    @contextmanager
    def _noting_failure(self, what: str) -> Iterator[None]:
        try:
            yield
        except (AssertionError, *NO_ANSWER) as failure:
            self.history.unreadable.append(f"{what}: {failure}")

    def _read_what_is_left(self, readers: list[FeedReader]) -> None:
        for reader in readers:
            with self._noting_failure(f"the {reader.name} feed"):
                reader.finish()
            reader.record()
        for key in COUNTERS + LEDGERS:
            self.history.final[key] = {}
            with self._noting_failure(key):
                rows = Rest(self.writers[0]).rows(CONTAINER, pk=key)
                self.history.final[key] = {row["id"]: row["value"] for row in rows}

    def _writable(self, through: Node) -> Steps:
        rest = Rest(through, timeout=0.5)
        for key in PROBES:

            def written(key: str = key) -> bool:
                with suppress(*NO_ANSWER):
                    return rest.post(ITEMS, item(key, 0), UPSERT, pk=key).status in (200, 201)
                return False

            yield from until(f"a write through {through.name}", written, interval_s=0.1)

    def _settled(self) -> Steps:
        for node in self.writers:
            yield from self._writable(node)
        yield from rest_for(2)  # For a node that has come back to be given its share.

    def _time_recovery(self, role: str, way: str, through: Node) -> Steps:
        yield from self._writable(through)
        seconds = (time.monotonic_ns() - self.nemesis.faults[-1].start) / 1e9
        self.recoveries[role, way].append(seconds)

    def one_at_a_time(self) -> Steps:
        """Each fault lasts until every partition takes writes again, and that time is noted."""
        roles = ["primary of the catalog's set", "primary of the other set"]
        for number, way in enumerate(WAYS):
            victim, witness = self.writers[number], self.writers[number - 1]
            yield from self._settled()
            recovery = self._time_recovery("node", way, witness)
            yield from self.nemesis.strike_node(victim, way, recovery)
            for role, servers in zip(roles, self.cluster.sets, strict=True):
                yield from self._settled()
                recovery = self._time_recovery(role, way, witness)
                yield from self.nemesis.strike_server(servers, "primary", way, recovery)

    def storm(self, total: int) -> None:
        """Faults of nodes and of both sets overlap, while partitions split, merge and move."""
        self.reshaper.enabled.set()
        catalog, other = self.cluster.sets
        interleave(
            self.nemesis.harry_nodes(total),
            self.nemesis.harry_servers(total, catalog, rest_s=20),  # These stop every partition.
            self.nemesis.harry_servers(total, other, rest_s=8),
        )

    def strand_each_node(self) -> Steps:
        for node in self.writers:
            yield from rest_for(4)
            yield from self.nemesis.strike_node(node, HALF_CUT, rest_for(10))


@contextmanager
def trial(binary: Path, seed: int, results: Path) -> Iterator[Trial]:
    """It moves the calling thread into a new network namespace."""
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir(parents=True)
    options = ["--no-throttle", "--consistency", "Strong"]
    with Network() as network, temporary_folder() as folder:
        # No fault here empties the page cache, so syncing would only cost time.
        plan = Plan(binary, 2, 3, "Far", False, options, network.add_host)
        with running_cluster(folder, plan) as cluster:
            run = Trial(cluster, network, seed)
            try:
                yield run
            finally:
                run.history.save(results / "history.jsonl")
                for program in cluster.programs:
                    (results / f"{program.name}.log").write_text(program.log)
