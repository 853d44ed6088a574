"""The whole cluster: etcd, replica sets and nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .hosts import Host, Program, stop_all
from .node import Node
from .patroni import Etcd, Member, ReplicaSet

WRITE_REGION = "Local"
SERVERS_PER_SET = 4


@dataclass
class Plan:
    binary: Path
    sets: int = 2
    nodes: int = 3
    read_region: str | None = None  # It gets a node, and a standby of each set.
    fsync: bool = True
    node_options: Sequence[str] = ()
    new_host: Callable[[], Host] = Host


class Cluster:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder, self.plan = folder, plan
        self.etcd = Etcd(folder, plan.new_host())
        self.sets = [self._replica_set(f"set{number}") for number in range(plan.sets)]
        self.members = [member for replica_set in self.sets for member in replica_set.members]
        self.nodes = [self._node(*place) for place in self._places(plan.nodes)]

    def _places(self, count: int) -> list[tuple[int, str]]:
        far = [self.plan.read_region] if self.plan.read_region else []
        return list(enumerate([WRITE_REGION] * count + far))

    def _replica_set(self, scope: str) -> ReplicaSet:
        members = []
        for number, region in self._places(SERVERS_PER_SET):
            name, may_lead = f"{scope}-{'abcde'[number]}", region == WRITE_REGION
            members.append(Member(name, self.folder, self.plan.new_host(), region, may_lead))
            members[-1].configure(scope, self.etcd, self.plan.fsync)
        return ReplicaSet(members)

    def _node(self, number: int, region: str) -> Node:
        plan, stores = self.plan, [replica_set.url for replica_set in self.sets]
        node = Node(f"node{number}", self.folder, plan.new_host(), plan.binary, stores, region)
        node.options = plan.node_options
        return node

    @property
    def programs(self) -> list[Program]:
        return [self.etcd, *self.members, *self.nodes]

    def start(self) -> None:
        self.etcd.start()
        for member in self.members:
            member.launch()
        for replica_set in self.sets:
            replica_set.wait_until_whole()
            replica_set.create_database()
        for node in self.nodes:  # In order, since the first fixes the write region.
            node.start()

    def stop(self) -> None:
        for tier in (self.nodes, self.members, [self.etcd]):
            stop_all(tier)


@contextmanager
def running_cluster(folder: Path, plan: Plan) -> Iterator[Cluster]:
    cluster = Cluster(folder, plan)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
