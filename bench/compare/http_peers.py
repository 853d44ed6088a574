"""Orrery, the npm peer and nginx, under wrk."""

import json
import random
import subprocess
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from items import CATEGORIES, KEYS, SLOTS, TEMPLATE, item_text, order_of
from peer import CONNECTIONS, Peer, Run, timed

from harness import BINARY, ROOT, environment, run, signed_headers

QUERY = {"content-type": "application/query+json", "x-ms-documentdb-isquery": "true"}
SAMPLE = 10_000  # Different requests that one run cycles through.


def wrk(peer: Peer, seconds: int, *arguments: object) -> Run:
    script = Path(__file__).with_name("requests.lua")
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "--timeout", "60", "-s", script]
    command += [f"http://127.0.0.1:{peer.port}", "--", *arguments]
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    count, duration_us, p99_us, errors = map(int, output.stdout.split("RESULT")[1].split())
    assert not errors, f"{peer.name} failed {errors} requests"
    return Run(count, duration_us / 1e6, p99_us / 1e3)


def replay(peer: Peer, seconds: int, requests: Iterable[str]) -> Run:
    (peer.folder / "requests").write_text("\0".join(requests))
    return wrk(peer, seconds, peer.folder / "requests")


class Cosmos(Peer):
    """Speaks the gateway protocol."""

    def headers(self, method: str, path: str, more: dict[str, str]) -> dict[str, str]:
        return signed_headers(method, path) | {"content-type": "application/json"} | more

    def call(self, method: str, path: str, body: object = None, **more: str) -> Any:
        data = None if body is None else json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.port}{path}"
        request = urllib.request.Request(url, data, self.headers(method, path, more), method=method)
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def head(self, method: str, path: str, more: dict[str, str]) -> str:
        lines = [f"{name}: {value}\r\n" for name, value in self.headers(method, path, more).items()]
        return f"{method} {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n" + "".join(lines)

    @staticmethod
    def docs(table: object) -> str:
        return f"/dbs/bench/colls/{table}/docs"

    @staticmethod
    def key(number: int) -> dict[str, str]:
        return {"x-ms-documentdb-partitionkey": f"[{number % KEYS}]"}

    def create(self, table: object) -> None:
        if not self.call("GET", "/dbs")["Databases"]:
            self.call("POST", "/dbs", {"id": "bench"})
        body = {"id": str(table), "partitionKey": {"paths": ["/pk"], "kind": "Hash", "version": 2}}
        self.call("POST", "/dbs/bench/colls", body, **{"x-ms-offer-throughput": "12000"})

    def read(self, table: int, seconds: int) -> Run:
        docs, numbers = self.docs(table), random.sample(range(table), min(table, SAMPLE))
        found = self.call("GET", f"{docs}/{numbers[0]}", **self.key(numbers[0]))
        assert found["order"] == order_of(numbers[0])
        heads = (self.head("GET", f"{docs}/{n}", self.key(n)) + "\r\n" for n in numbers)
        return replay(self, seconds, heads)

    def write(self, table: object, seconds: int, first: int, count: int) -> Run:
        upsert = {"x-ms-documentdb-is-upsert": "true"} if count else {}
        (self.folder / "head").write_text(self.head("POST", self.docs(table), upsert))
        slots = " ".join(f"{factor} {modulus}" for factor, modulus in SLOTS)
        (self.folder / "template").write_text(f"{TEMPLATE}\n{slots}")
        return wrk(self, seconds, self.folder / "head", self.folder / "template", first, count)

    def insert(self, table: str, seconds: int, first: int) -> Run:
        return self.write(table, seconds, first, 0)

    def upsert(self, table: int, seconds: int) -> Run:
        return self.write(table, seconds, 0, table)

    def select(self, table: int, seconds: int) -> Run:
        def body(number: int) -> dict[str, object]:
            parameters = [{"name": "@order", "value": order_of(number)}]
            return {"query": 'SELECT * FROM c WHERE c["order"] = @order', "parameters": parameters}

        def request(number: int) -> str:
            text = json.dumps(body(number))
            head = self.head("POST", self.docs(table), QUERY | self.key(number))
            return f"{head}content-length: {len(text)}\r\n\r\n{text}"

        numbers = random.sample(range(table), min(table, SAMPLE))
        page = self.call(
            "POST", self.docs(table), body(numbers[0]), **QUERY, **self.key(numbers[0])
        )
        assert [item["id"] for item in page["Documents"]] == [str(numbers[0])]
        return replay(self, seconds, map(request, numbers))


class Orrery(Cosmos):
    name = "Orrery"

    def start(self) -> None:
        command = [BINARY, "serve", "--port", self.port, "--data", "data", "--no-throttle"]
        state = environment(XDG_STATE_HOME=self.folder)
        self.launch(command, lambda: self.call("GET", "/"), env=state)

    def cli(self, table: object, *arguments: object) -> str:
        where = [
            "--db",
            "bench",
            "--container",
            table,
            "--endpoint",
            f"http://127.0.0.1:{self.port}",
        ]
        return str(run(*arguments, *where, timeout=3600).stdout)

    def load(self, table: int, file: Path) -> Run:
        self.create(table)
        return timed(table, lambda: self.cli(table, "import", file))

    def count(self, table: object) -> int:
        return int(self.cli(table, "query", "SELECT VALUE COUNT(1) FROM c"))

    def group(self, table: int) -> Run:
        def work() -> None:
            sql = "SELECT c.category, COUNT(1) AS n, SUM(c.n1) AS total FROM c GROUP BY c.category"
            counts = [json.loads(row)["n"] for row in self.cli(table, "query", sql).splitlines()]
            assert (len(counts), sum(counts)) == (CATEGORIES, table)

        return timed(table, work)


class NpmPeer(Cosmos):
    name = "npm peer"

    def start(self) -> None:
        program = ROOT / "build/bench/node_modules/.bin/cosmosdb-server"
        command = [program, "--no-ssl", "--host", "127.0.0.1", "--port", self.port]
        self.launch(command, lambda: self.call("GET", "/"))

    def fill(self, table: int) -> None:
        self.create(table)
        for number in range(table):
            self.call("POST", self.docs(table), json.loads(item_text(number)), **self.key(number))


class Nginx(Peer):
    name = "nginx"

    def start(self) -> None:
        (self.folder / "item").write_text(item_text(0))
        paths = "".join(
            f"{kind}_temp_path temp;"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.folder / "conf").write_text(
            "user nobody nogroup; daemon off; pid pid; worker_processes auto; events {}"
            f"http {{ {paths} access_log off; keepalive_requests 1000000000; open_file_cache max=9;"
            f"server {{ listen 127.0.0.1:{self.port}; root .; }} }}"
        )
        command = [
            ROOT / "build/bench/nginx/sbin/nginx",
            "-p",
            self.folder,
            "-c",
            "conf",
            "-e",
            "stderr",
        ]
        self.launch(command, lambda: urllib.request.urlopen(f"http://127.0.0.1:{self.port}/item"))

    def read(self, _table: int, seconds: int) -> Run:
        return replay(self, seconds, ["GET /item HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n"])
