"""Orrery's own nodes."""

import os
from collections.abc import Sequence
from pathlib import Path

from .hosts import Host, Program

EMULATOR_KEY = (
    "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=="
)


class Node(Program):
    """`orrery serve`. A change to `stores` or `options` counts from its next start."""

    user = None
    key = EMULATOR_KEY

    def __init__(
        self, name: str, parent: Path, host: Host, binary: Path, stores: Sequence[str], region: str
    ) -> None:
        super().__init__(name, parent, host)
        self.binary, self.stores, self.region = binary, stores, region
        self.options: Sequence[str] = ()
        self.ip, self.port = host.address, host.port()
        self.address = f"{host.address}:{self.port}"
        self._earlier_starts = 0

    def _starts(self) -> int:
        return self.log.count("Connection string:") if self.process else 0

    def launch(self) -> None:
        self._earlier_starts = self._starts()
        environment = os.environ | {
            "ORRERY_STORE": " ".join(self.stores),  # Other users can read a command line.
            "ORRERY_ACCOUNT_KEY": "emulator",
            "ORRERY_CERT_DIR": str(self.folder),
        }
        place = ["--host", self.host.address, "--port", str(self.port), "--region", self.region]
        self.spawn([self.binary, "serve", *place, *self.options], environment)

    def ready(self) -> bool:
        return self._starts() > self._earlier_starts
