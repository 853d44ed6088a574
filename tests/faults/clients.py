"""The workloads. All share one container, whose items are {pk, id, value}."""

import itertools
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from history import NO_ANSWER, Client, Event

from follower import Follower
from harness import QUERY, Rest

CONTAINER = "/dbs/faults/colls/items"
ITEMS = f"{CONTAINER}/docs"
REGISTERS = [f"register{number}" for number in range(8)]
COUNTERS = [f"counter{number}" for number in range(6)]
LEDGERS = [f"ledger{number}" for number in range(6)]
LEVELS = ["Strong", "BoundedStaleness", "Session", "ConsistentPrefix", "Eventual"]
UPSERT = {"x-ms-documentdb-is-upsert": True}
ATOMIC = {"x-ms-cosmos-is-batch-request": True, "x-ms-cosmos-batch-atomic": True}

_unique_values = itertools.count(1)


def item(key: str, value: int, name: str = "it") -> dict[str, Any]:
    return {"pk": key, "id": name, "value": value}


def batch_of(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"operationType": "Upsert", "resourceBody": each} for each in items]


def populate(rest: Rest) -> None:
    rest.create_container(throughput=24000, db="faults", name="items")
    for key in REGISTERS + COUNTERS:
        rest.post(ITEMS, item(key, 0), pk=key).expect(201)
    for key in LEDGERS:
        sides = [item(key, 0, side) for side in ("left", "right")]
        rest.post(ITEMS, batch_of(sides), ATOMIC, pk=key).expect(200)


class Registers(Client):
    """Writes, compare-and-swaps and strong reads, by id and by a query over all partitions."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.last_read: dict[str, int] = defaultdict(int)

    def step(self) -> None:
        key = self.chance.choice(REGISTERS)
        self.chance.choices([self.read, self.query, self.write, self.swap], [4, 1, 2, 2])[0](key)

    def read(self, key: str) -> None:
        event = Event(self.number, "read", key)
        if reply := self.send(event, "GET", f"{ITEMS}/it", pk=key):
            event.value = self.last_read[key] = reply.json["value"]

    def query(self, key: str) -> None:
        # STARTSWITH hides the key from the router, so the node has to ask the other owners.
        text = f"SELECT VALUE c['value'] FROM c WHERE STARTSWITH(c.pk, '{key}')"
        event = Event(self.number, "read", key)
        if reply := self.send(event, "POST", ITEMS, {"query": text}, QUERY):
            if not reply.json["Documents"] and "x-ms-continuation" in reply.headers:
                event.outcome = "refused"
            else:
                event.value = (reply.json["Documents"] or [-1])[0]

    def write(self, key: str) -> None:
        event = Event(self.number, "write", key, next(_unique_values))
        self.send(event, "POST", ITEMS, item(key, event.value), UPSERT, pk=key)

    def swap(self, key: str) -> None:
        self.read(key)
        event = Event(self.number, "swap", key, next(_unique_values), self.last_read[key])
        patch = {
            "condition": f"from c where c['value'] = {event.expected}",
            "operations": [{"op": "set", "path": "/value", "value": event.value}],
        }
        self.send(event, "PATCH", f"{ITEMS}/it", patch, pk=key)


class Session(Client):
    """Increments and reads counters that other sessions increment too."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tokens: dict[str, str] = {}

    def step(self) -> None:
        key = self.chance.choice(COUNTERS)
        if self.chance.random() < 0.5:
            patch = {"operations": [{"op": "incr", "path": "/value", "value": 1}]}
            self.call("increment", key, "PATCH", patch)
        self.call("session read", key, "GET", None)

    def call(self, kind: str, key: str, method: str, body: object) -> None:
        event = Event(self.number, kind, key, level="Session")
        token = {"x-ms-session-token": self.tokens[key]} if key in self.tokens else {}
        if reply := self.send(event, method, f"{ITEMS}/it", body, token, pk=key):
            event.value = reply.json["value"]
            tokens = [reply.headers["x-ms-session-token"], *token.values()]
            self.tokens[key] = max(tokens, key=lambda text: int(text.split("#")[1]))


class Bookkeeper(Client):
    """Each batch adds a debit and a credit, and sets both sides of its ledger to their number."""

    pause_s = 0.08

    def step(self) -> None:
        key, number = self.chance.choice(LEDGERS), next(_unique_values)
        names = [f"debit{number}", "left", "right", f"credit{number}"]
        batch = batch_of([item(key, number, name) for name in names])
        self.send(Event(self.number, "batch", key, number), "POST", ITEMS, batch, ATOMIC, pk=key)


class Auditor(Client):
    """Reads both sides of a ledger at once, at any level."""

    def step(self) -> None:
        key = self.chance.choice(LEDGERS)
        event = Event(self.number, "audit", key, level=self.chance.choice(LEVELS))
        query = {"query": "SELECT VALUE c['value'] FROM c WHERE c.id IN ('left', 'right')"}
        if reply := self.send(event, "POST", ITEMS, query, QUERY, pk=key):
            event.value = reply.json["Documents"]


class FeedReader(Client):
    """Follows a change feed range by range, through a different node each time."""

    pause_s = 0.3

    def follow(self, name: str, mode: dict[str, str], level: str) -> "FeedReader":
        headers = mode | {"x-ms-consistency-level": level}
        self.name = name
        self.follower = Follower(self.nodes[self.writers[0]], CONTAINER, headers, page_size=101)
        return self

    def step(self) -> None:
        self.follower.rest = self.nodes[self.choose_node(list(self.nodes))]
        with suppress(AssertionError, *NO_ANSWER):
            self.follower.read_a_page_of_each_span()

    def finish(self) -> None:
        """Once the cluster is whole and the writers have stopped."""
        self.follower.rest = self.nodes[self.writers[0]]
        quiet_rounds, deadline = 0, time.monotonic() + 30
        while quiet_rounds < 3:
            if time.monotonic() > deadline:
                raise TimeoutError("it does not end")
            quiet_rounds = 0 if self.follower.read_a_page_of_each_span() else quiet_rounds + 1
            time.sleep(quiet_rounds)

    def record(self) -> None:
        pages = [[row.get("current", row) for row in page] for page in self.follower.pages]
        self.history.feeds[self.name] = [[(row["pk"], row["id"]) for row in p] for p in pages]
