"""What the servers under comparison have in common."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from items import CATEGORIES, SLOTS

CONNECTIONS = 32
SETTLING_S_MAX = 60
WRITE_SHARE = 0.05  # In the mix of reads and writes.


@dataclass
class Run:
    operations: int
    seconds: float
    p99_ms: float | None = None
    cpu_seconds: float = 0

    @property
    def rate(self) -> float:
        return self.operations / self.seconds


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def timed(operations: int, work: Callable[[], object]) -> Run:
    started = time.perf_counter()
    work()
    return Run(operations, time.perf_counter() - started)


def check_groups(table: int, groups: list[tuple[float, float]]) -> None:
    """Each category's count, and its sum of n1."""
    factor, modulus = SLOTS[5]
    total = sum(number * factor % modulus for number in range(table))
    assert (len(groups), *map(sum, zip(*groups, strict=True))) == (CATEGORIES, table, total)


class Peer:
    """A server in a process of its own. A table is named by the number of items that it has."""

    name: str
    process: subprocess.Popen[bytes]

    def __init__(self, folder: Path) -> None:
        self.folder = folder / self.name
        self.folder.mkdir()
        self.port = free_port()

    def launch(
        self, command: list[object], answers: Callable[[], object], **options: object
    ) -> None:
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, stdout=log, stderr=log, **options
            )
        while True:
            try:
                answers()
                return
            except (OSError, subprocess.CalledProcessError):
                assert self.process.poll() is None, (self.folder / "log").read_text()
                time.sleep(0.001)

    def accepts(self) -> None:
        socket.create_connection(("127.0.0.1", self.port)).close()

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def cpu_seconds(self) -> float:
        """Of the server and its children, those that have ended included."""
        pid = self.process.pid
        ticks = 0
        for each in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
            try:
                fields = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()
            except OSError:  # It has just ended, and now counts in its parent.
                continue
            ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def memory_mb(self, field: str = "VmRSS") -> float:
        """Resident memory; with VmHWM, its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def settle(self) -> None:
        """Waits for background work to end, so that it cannot slow the next server's turn."""
        deadline = time.monotonic() + SETTLING_S_MAX
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(0.3)
            if self.cpu_seconds() - before < 0.05:
                return


Work = Callable[[Any], Run]
Results = dict[Peer, list[Run]]


def measure(peer: Peer, work: Work) -> Run:
    """The CPU time includes the background work that is left afterwards."""
    os.sync()
    before = peer.cpu_seconds()
    run = work(peer)
    peer.settle()
    run.cpu_seconds = peer.cpu_seconds() - before
    return run


def take_turns(peers: Sequence[Peer], rounds: int, work: Work) -> Results:
    results: Results = {peer: [] for peer in peers}
    for _ in range(rounds):
        for peer in peers:
            results[peer].append(measure(peer, work))
    return results
