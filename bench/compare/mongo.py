"""MongoDB with a wildcard index and journalled writes, under PyMongo."""

import itertools
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pymongo
from items import CATEGORIES, item_text
from peer import CONNECTIONS, Peer, Run, timed

from harness import ROOT


def document(text: str) -> dict[str, Any]:
    item: dict[str, Any] = json.loads(text)
    item["_id"] = item.pop("id")
    return item


class Mongo(Peer):
    name = "MongoDB"

    def start(self) -> None:
        command = [ROOT / "build/bench/mongodb/bin/mongod", "--dbpath", ".", "--nounixsocket"]
        command += ["--bind_ip", "127.0.0.1", "--port", self.port]
        self.launch(command, lambda: socket.create_connection(("127.0.0.1", self.port)).close())
        self.database = pymongo.MongoClient("127.0.0.1", self.port, journal=True).bench

    def stop(self) -> None:
        self.database.client.close()
        super().stop()

    def create(self, table: object) -> None:
        self.database[str(table)].create_index([("$**", 1)])

    def load(self, table: int, file: Path) -> Run:
        def work() -> None:
            with file.open() as lines:
                while batch := list(map(document, itertools.islice(lines, 5000))):
                    self.database[str(table)].insert_many(batch, ordered=False)

        self.create(table)
        return timed(table, work)

    def count(self, table: object) -> int:
        return int(self.database[str(table)].count_documents({}))

    def insert(self, table: str, seconds: int, first: int) -> Run:
        numbers, end, times = itertools.count(first), time.perf_counter() + seconds, []

        def work(_: int) -> None:
            while time.perf_counter() < end:
                item, started = document(item_text(next(numbers))), time.perf_counter()
                self.database[table].insert_one(item)
                times.append(time.perf_counter() - started)

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(work, range(CONNECTIONS)))
        return Run(len(times), seconds, sorted(times)[len(times) * 99 // 100] * 1e3)

    def group(self, table: int) -> Run:
        def work() -> None:
            stage = {"$group": {"_id": "$category", "n": {"$sum": 1}, "total": {"$sum": "$n1"}}}
            counts = [row["n"] for row in self.database[str(table)].aggregate([stage])]
            assert (len(counts), sum(counts)) == (CATEGORIES, table)

        return timed(table, work)
