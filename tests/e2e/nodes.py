"""Servers that keep their data in PostgreSQL."""

import os
import subprocess

from cluster.postgres import programs
from harness import Server, unique


class Node(Server):
    def __init__(self, folder, stores, *arguments, **options):
        folder.mkdir(exist_ok=True)
        super().__init__(folder, *arguments, **options)
        self.use(stores)

    def use(self, stores):
        """From its next start."""
        self.storage = [word for url in stores for word in ("--store", url)]


def _sql(statement):
    server = os.environ["ORRERY_TEST_POSTGRES"]
    subprocess.run([programs() / "psql", "-Xqc", statement, server], check=True)


class TwoNodes(Node):
    """Stands in for a Server under $ORRERY_TEST_CLUSTER. Clients talk to one node, and a second
    owns half of the partitions. The replica sets are two databases of $ORRERY_TEST_POSTGRES."""

    def __init__(self, folder, *arguments, durable=False, **options):
        self.databases, self.durable = [], durable
        super().__init__(folder, [], *arguments, **options)
        self.peer = Node(folder / "peer", [], *arguments, **options)

    def start(self):
        if not (self.durable and self.databases):
            self.drop_databases()
            self.databases = [unique().replace("-", "_") for _ in range(2)]
            for name in self.databases:
                _sql(f"CREATE DATABASE {name}")
            server = os.environ["ORRERY_TEST_POSTGRES"].rpartition("/")[0]
            for node in (self, self.peer):
                node.use([f"{server}/{name}" for name in self.databases])
        self.peer.start()
        return super().start()

    def _end(self, how, expected_status):
        try:
            super()._end(how, expected_status)
        finally:
            self.peer._end(how, expected_status)

    def drop_databases(self):
        while self.databases:
            _sql(f"DROP DATABASE {self.databases.pop()} (FORCE)")
