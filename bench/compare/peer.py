"""What the servers under comparison have in common."""

import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CONNECTIONS = 32


@dataclass
class Run:
    operations: int
    seconds: float
    p99_ms: float | None = None
    cpu_seconds: float = 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def timed(operations: int, work: Callable[[], object]) -> Run:
    started = time.perf_counter()
    work()
    return Run(operations, time.perf_counter() - started)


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

    def memory_mb(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20
