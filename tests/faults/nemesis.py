"""The faults. Each is a generator that yields while it waits, so that several can overlap in one
thread: a server dies with the thread that started it."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reshaper import Reshaper

from cluster.hosts import PATIENCE_S, Network, Program
from cluster.local import Cluster
from cluster.node import Node
from cluster.patroni import ReplicaSet

Steps = Iterator[None]
WAYS = ["killed", "paused", "cut off"]
# It still reaches the other replica set, so only the lease keeps it from its old partitions.
HALF_CUT = "cut from the catalog and its peers"


@dataclass
class Fault:
    role: str
    way: str
    victim: str
    during: str | None  # The change of layout that was under way.
    start: int  # In nanoseconds, on the clients' clock.
    end: int = 0


def rest_for(seconds: float) -> Steps:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield


def until(what: str, condition: Callable[[], object], interval_s: float = 0.5) -> Steps:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_S} s for {what}")
        yield from rest_for(interval_s)


def interleave(*lanes: Steps) -> None:
    over = object()
    while lanes := tuple(lane for lane in lanes if next(lane, over) is not over):
        time.sleep(0.01)


class Nemesis:
    def __init__(self, cluster: Cluster, network: Network, reshaper: Reshaper, seed: int) -> None:
        self.cluster, self.network, self.reshaper = cluster, network, reshaper
        self.chance = random.Random(seed)
        self.faults: list[Fault] = []
        self.crashes: list[str] = []

    def _inflict(self, victim: Program, way: str) -> Callable[[], None]:
        """Returns the remedy."""
        if way == "killed":
            victim.kill()
            return victim.launch
        if way == "paused":
            victim.pause()
            return victim.resume
        catalog_and_peers = [*self.cluster.sets[0].members, *self.cluster.nodes]
        others = catalog_and_peers if way == HALF_CUT else self.cluster.programs
        return self.network.cut(victim.host, [other.host for other in others])

    def _strike(self, role: str, victim: Program, way: str, meanwhile: Steps) -> Steps:
        fault = Fault(role, way, victim.name, self.reshaper.under_way, time.monotonic_ns())
        self.faults.append(fault)
        remedy = self._inflict(victim, way)
        during = f", during a {fault.during}" if fault.during else ""
        print(f"{len(self.faults):4}  {role} {victim.name} {way}{during}", flush=True)
        yield from meanwhile
        remedy()
        fault.end = time.monotonic_ns()

    def revive(self, node: Node) -> Steps:
        """A node that cannot reach a replica set when it starts exits, for its service manager to
        start it again. Any other exit is a crash."""
        while not (node.running and node.ready()):
            if not node.running:
                if node.ready() or node.exit_status != 1:
                    self.crashes.append(f"{node.name} exited with {node.exit_status}")
                node.launch()
            yield from rest_for(0.3)

    def strike_node(self, node: Node, way: str, meanwhile: Steps) -> Steps:
        yield from self.revive(node)
        yield from self._strike("node", node, way, meanwhile)
        yield from self.revive(node)

    def strike_server(self, servers: ReplicaSet, role: str, way: str, meanwhile: Steps) -> Steps:
        primary = servers.primary()
        standbys = [member for member in servers.members if member is not primary]
        victim = primary if role == "primary" else self.chance.choice(standbys)
        yield from self._strike(role, victim, way, meanwhile)
        yield from rest_for(1)
        yield from until(f"{victim.name}'s replica set to be whole", servers.is_whole)

    def _duration(self, short_s: float, long_s: float) -> Steps:
        """Some faults end before anything has timed out, and some long after."""
        return rest_for(self.chance.uniform(short_s, long_s))

    def _aim_at_split(self) -> Steps:
        deadline = time.monotonic() + 3
        while self.reshaper.under_way != "split" and time.monotonic() < deadline:
            yield
        yield from rest_for(self.chance.uniform(0, 0.15))

    def harry_nodes(self, total: int, ways: Sequence[str] = (*WAYS, HALF_CUT)) -> Steps:
        while len(self.faults) < total:
            node = self.chance.choice(self.cluster.nodes)
            if self.chance.random() < 0.5:
                yield from self._aim_at_split()
                node = self.reshaper.owner or node
            outlasts_lease = self.chance.random() < 0.4
            meanwhile = self._duration(5, 8) if outlasts_lease else self._duration(0.2, 2)
            yield from self.strike_node(node, self.chance.choice(ways), meanwhile)
            yield from self._duration(0.3, 1.5)

    def harry_servers(self, total: int, servers: ReplicaSet, rest_s: float) -> Steps:
        while len(self.faults) < total:
            yield from self._duration(0, 2 * rest_s)
            yield from self._aim_at_split()
            role = self.chance.choice(["primary", "primary", "standby"])
            way = self.chance.choice(WAYS)
            yield from self.strike_server(servers, role, way, self._duration(1, 9))
