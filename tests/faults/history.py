"""What the clients saw."""

import http.client
import json
import random
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness import Reply, Rest

Outcome = Literal["ok", "refused", "unknown"]
NO_ANSWER = (OSError, http.client.HTTPException)


@dataclass
class Event:
    client: int
    kind: str
    key: str
    value: Any = None  # What was written, or read.
    expected: int = 0  # What a swap replaces.
    level: str = "Strong"
    outcome: Outcome = "ok"
    start: int = 0  # In nanoseconds, like `end`.
    end: int = 0
    node: str = ""
    status: int = 0  # 0 without an answer.
    substatus: int = 0
    served_by: str = ""
    message: str = ""


@dataclass
class History:
    events: list[Event] = field(default_factory=list)
    feeds: dict[str, list[list[tuple[str, str]]]] = field(
        default_factory=dict
    )  # Pages of (key, id).
    final: dict[str, dict[str, int]] = field(default_factory=dict)  # Values by key and id.
    unreadable: list[str] = field(default_factory=list)  # What failed once the faults were over.

    def of(self, *kinds: str, outcome: Outcome | None = None) -> list[Event]:
        return [e for e in self.events if e.kind in kinds and outcome in (None, e.outcome)]

    def save(self, path: Path) -> None:
        path.write_text("".join(json.dumps(vars(event)) + "\n" for event in self.events))


def outcome_of(status: int) -> Outcome:
    """The checks hold the server to this: a refused write must never be seen."""
    if status in (200, 201):
        return "ok"
    return "unknown" if status in (408, 500) else "refused"


class Client:
    """Has one request under way at a time, and repeats none."""

    pause_s = 0.04
    patience_with_node_s = 2

    def __init__(
        self, number: int, history: History, nodes: Mapping[str, Rest], writers: Sequence[str]
    ) -> None:
        self.number, self.history, self.nodes, self.writers = number, history, nodes, writers
        self.chance = random.Random(number)
        self._shunned_until = dict.fromkeys(nodes, 0.0)

    def step(self) -> None:
        raise NotImplementedError

    def run(self, finished: threading.Event) -> None:
        while not finished.wait(self.chance.uniform(0, 2 * self.pause_s)):
            self.step()

    def choose_node(self, among: Sequence[str]) -> str:
        """Mostly not one that has just been silent, so that a paused node does not idle the run."""
        now = time.monotonic()
        weights = [1 if self._shunned_until[name] < now else 0.02 for name in among]
        return self.chance.choices(among, weights)[0]

    def send(
        self,
        event: Event,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, object] | None = None,
        **options: Any,
    ) -> Reply | None:
        """Records the event. Returns the answer if it is a success."""
        reads = method == "GET" or "x-ms-documentdb-isquery" in (headers or {})
        event.node = self.choose_node(list(self.nodes) if reads else self.writers)
        level = {"x-ms-consistency-level": event.level} if reads else {}
        headers = {**level, **(headers or {})}
        event.start, reply = time.monotonic_ns(), None
        try:
            reply = self.nodes[event.node].request(method, path, body, headers, **options)
        except NO_ANSWER as failure:
            event.outcome = "refused" if isinstance(failure, ConnectionRefusedError) else "unknown"
            event.message = repr(failure)
            self._shunned_until[event.node] = time.monotonic() + self.patience_with_node_s
        else:
            event.status, event.substatus = reply.status, reply.substatus
            event.outcome = outcome_of(reply.status)
            event.served_by = reply.headers.get("x-orrery-served-by", "")
            event.message = "" if event.outcome == "ok" else reply.body[:300].decode()
        event.end = time.monotonic_ns()
        self.history.events.append(event)
        return reply if event.outcome == "ok" else None
