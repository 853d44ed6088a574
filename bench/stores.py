"""Runs the same requests against the embedded store and PostgreSQL, in turns, and prints a table.

Every server syncs its log. They all share this machine with wrk, so the ratios mostly show what
each arrangement costs in CPU. A wrong answer or a failed request ends the run.
"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from operator import methodcaller
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / folder) for folder in ("bench/compare", "tests/e2e", "tools")]

import table  # noqa: E402
from http_peers import Orrery  # noqa: E402
from items import write_items  # noqa: E402
from peer import Run, take_turns  # noqa: E402

from cluster.hosts import Host, Program, children, temporary_folder  # noqa: E402
from cluster.local import WRITE_REGION, Plan, running_cluster  # noqa: E402
from cluster.node import Node  # noqa: E402
from cluster.postgres import Postgres  # noqa: E402
from harness import BINARY  # noqa: E402

SMALL = 10_000  # So few items fit a node's cache.
NUMBERS_PER_TURN = 10_000_000  # So that no turn's inserts meet another's.


def family_cpu_seconds(pid: int) -> float:
    seconds = 0.0
    with suppress(OSError):  # It has just ended, and now counts in its parent.
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return seconds + sum(map(family_cpu_seconds, children(pid)))


class Embedded(Orrery):
    name = "Embedded"


class Clustered(Orrery):
    """Every request goes to one node. The CPU time is that of all the programs."""

    def __init__(self, name: str, folder: Path, node: Node, programs: Sequence[Program]) -> None:
        self.name = name
        super().__init__(folder)
        self.port, self.programs = node.port, programs

    def cpu_seconds(self) -> float:
        return sum(family_cpu_seconds(program.pid) for program in self.programs)


def embedded(folder: Path, stack: ExitStack) -> Orrery:
    server = Embedded(folder)
    server.start()
    stack.callback(server.stop)
    return server


def single(folder: Path, stack: ExitStack) -> Orrery:
    database = Postgres("postgres", folder)
    database.settings |= {"fsync": "on"}
    database.create()
    node = Node("node", folder, Host(), BINARY, [database.url()], WRITE_REGION)
    node.options = ["--no-throttle"]
    for program in (database, node):
        stack.callback(program.stop)
        program.start()
    return Clustered("1 node, 1 PostgreSQL", folder, node, [database, node])


def replicated(folder: Path, stack: ExitStack) -> Orrery:
    plan = Plan(BINARY, node_options=["--no-throttle"])
    cluster = stack.enter_context(running_cluster(folder, plan))
    return Clustered("3 nodes, 2 sets of 4", folder, cluster.nodes[0], cluster.programs)


ARRANGEMENTS = {"single": single, "replicated": replicated}


def compare(servers: Sequence[Orrery], folder: Path, items: int, rounds: int, seconds: int) -> None:
    def row(title: str, work: Callable[[Orrery], Run], rounds: int = rounds) -> None:
        table.rates(title, take_turns(servers, rounds, work))

    firsts = iter(range(0, sys.maxsize, NUMBERS_PER_TURN))
    table.begin("Embedded")
    for count in (SMALL, items):
        file = write_items(folder / "items.jsonl", range(count))
        row(f"Bulk import, {count:,} items", methodcaller("load", count, file), rounds=1)
        row(f"Point reads, {count:,} items", methodcaller("read", count, seconds))
    row("Selective query", lambda server: server.select(items, seconds))
    row("Scan with GROUP BY", lambda server: server.group(items))
    row("Upserts of one property", lambda server: server.upsert(items, seconds))
    for server in servers:
        server.create("new")
    row("Indexed inserts", lambda server: server.insert("new", seconds, next(firsts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", nargs="+", choices=ARRANGEMENTS, default=ARRANGEMENTS)
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3, help="of each round")
    options = parser.parse_args()
    if min(options.rounds, options.seconds) < 1 or options.items <= SMALL:
        parser.error(f"--rounds and --seconds must be at least 1, and --items over {SMALL}")
    with temporary_folder() as folder, ExitStack() as stack:
        starters = [embedded, *(ARRANGEMENTS[name] for name in dict.fromkeys(options.against))]
        servers = [start(folder, stack) for start in starters]
        compare(servers, folder, options.items, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
