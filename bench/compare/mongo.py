"""MongoDB with a wildcard index and journalled writes, under PyMongo.

Single inserts go straight to its wire protocol, since PyMongo would take a core from the server.
"""

import itertools
import json
import selectors
import socket
import struct
import time
from pathlib import Path
from typing import Any

import bson
import pymongo
from items import item_text
from peer import CONNECTIONS, Peer, Run, check_groups, timed

from harness import ROOT

OP_MSG = 2013
HEADER = struct.Struct("<4iIB")  # Size, request, reply to, operation, flags, kind of section.


def document(text: str) -> dict[str, Any]:
    item: dict[str, Any] = json.loads(text)
    item["_id"] = item.pop("id")
    return item


def insert_message(table: str, number: int) -> bytes:
    command = {"insert": table, "documents": [document(item_text(number))]}
    body = bson.encode(command | {"writeConcern": {"j": True}, "$db": "bench"})
    return HEADER.pack(HEADER.size + len(body), 0, 0, OP_MSG, 0, 0) + body


class Mongo(Peer):
    name = "MongoDB"

    def start(self) -> None:
        command = [ROOT / "build/bench/mongodb/bin/mongod", "--dbpath", ".", "--nounixsocket"]
        command += ["--bind_ip", "127.0.0.1", "--port", self.port]
        self.launch(command, self.accepts)
        self.database = pymongo.MongoClient("127.0.0.1", self.port, journal=True).bench

    def stop(self) -> None:
        self.database.client.close()
        super().stop()

    def create(self, table: object) -> None:
        self.database[str(table)].create_index([("$**", 1)])

    def load(self, table: int, file: Path) -> Run:
        """Only for the scan, so without the index."""

        def work() -> None:
            with file.open() as lines:
                while batch := list(map(document, itertools.islice(lines, 5000))):
                    self.database[str(table)].insert_many(batch, ordered=False)

        return timed(table, work)

    def count(self, table: object) -> int:
        return int(self.database[str(table)].count_documents({}))

    def insert(self, table: str, seconds: int, first: int) -> Run:
        numbers, started = itertools.count(first), time.perf_counter()
        sent: dict[socket.socket, float] = {}
        times = []

        def send(connection: socket.socket) -> None:
            connection.sendall(insert_message(table, next(numbers)))
            sent[connection] = time.perf_counter()

        with selectors.DefaultSelector() as waiting:
            for _ in range(CONNECTIONS):
                connection = socket.create_connection(("127.0.0.1", self.port))
                waiting.register(connection, selectors.EVENT_READ, connection)
                send(connection)
            while waiting.get_map():
                for ready, _ in waiting.select():
                    assert bson.decode(ready.data.recv(4096)[HEADER.size :]) == {"n": 1, "ok": 1}
                    times.append(time.perf_counter() - sent[ready.data])
                    if time.perf_counter() < started + seconds:
                        send(ready.data)
                    else:
                        waiting.unregister(ready.data).data.close()
        p99_ms = sorted(times)[len(times) * 99 // 100] * 1e3
        return Run(len(times), time.perf_counter() - started, p99_ms)

    def group(self, table: int) -> Run:
        stage = {"$group": {"_id": "$category", "n": {"$sum": 1}, "total": {"$sum": "$n1"}}}
        rows: list[dict[str, int]] = []
        scan = timed(table, lambda: rows.extend(self.database[str(table)].aggregate([stage])))
        check_groups(table, [(row["n"], row["total"]) for row in rows])
        return scan
