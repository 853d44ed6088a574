"""Keeps the mover busy: it splits, merges, and drains and refills a replica set."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from clients import ATOMIC, CONTAINER, ITEMS, batch_of, item
from history import NO_ANSWER

from cluster.node import Node
from harness import Rest

FEWEST_RANGES, MOST_RANGES = 3, 6
STEPS_BETWEEN_DRAINS = 12


def add_ballast(rest: Rest) -> None:
    """So that a split lasts long enough for a fault to land in it."""
    for key in (f"ballast{number}" for number in range(40)):
        batch = batch_of([item(key, number, str(number)) for number in range(50)])
        rest.post(ITEMS, batch, ATOMIC, pk=key).expect(200)


class Reshaper:
    def __init__(self, nodes: Sequence[Node], rests: Mapping[str, Rest]) -> None:
        self.nodes, self.rests = nodes, rests
        self.under_way: str | None = None
        self.owner: Node | None = None  # Of the range that is being split.
        self.done: Counter[str] = Counter()
        self.enabled = threading.Event()
        self._kind, self._draining = "split", False

    def run(self, finished: threading.Event) -> None:
        step = 0
        while not finished.wait(1):
            step += 1
            rest = self.rests[self.nodes[step % len(self.nodes)].name]
            if self.enabled.is_set():
                with suppress(AssertionError, *NO_ANSWER):
                    (self._reshape if step % STEPS_BETWEEN_DRAINS else self._toggle_drain)(rest)
                self.under_way = self.owner = None

    def _toggle_drain(self, rest: Rest) -> None:
        rest.put("/_admin/cluster/sets/1", {"draining": not self._draining}).expect(200)
        self._draining = not self._draining
        self.done["drain" if self._draining else "refill"] += 1

    def _owner_of(self, partition: dict[str, Any]) -> Node | None:
        return next((n for n in self.nodes if n.address in str(partition.get("owner"))), None)

    def _reshape(self, rest: Rest) -> None:
        report = rest.get(f"/_admin{CONTAINER}/partitions?series=false").expect(200).json
        partitions = report["partitions"]
        if not FEWEST_RANGES < len(partitions) < MOST_RANGES:
            self._kind = "split" if len(partitions) <= FEWEST_RANGES else "merge"
        largest = max(partitions, key=lambda partition: partition["items"])
        body = {"range": largest["id"]} if self._kind == "split" else None
        self.under_way, self.owner = self._kind, body and self._owner_of(largest)
        rest.post(f"/_admin{CONTAINER}/{self._kind}", body).expect(200)
        self.done[self._kind] += 1
