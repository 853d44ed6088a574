"""A real server in a process of its own, and a signed REST client for it."""

import base64
import hashlib
import hmac
import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import threading
import time
import uuid
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from azure.cosmos import CosmosClient

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ORRERY_BINARY") or ROOT / "build" / "orrery").resolve()
WELL_KNOWN_KEY = (
    "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=="
)
SANITIZED = b"__asan_init" in BINARY.read_bytes() if BINARY.exists() else False
ON_CLUSTER = bool(os.environ.get("ORRERY_TEST_CLUSTER"))
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")
QUERY = {
    "content-type": "application/query+json",
    "x-ms-documentdb-isquery": True,
    "x-ms-documentdb-query-enablecrosspartition": True,
}


def environment(**variables):
    """This process's environment, without variables that would configure Orrery."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ORRERY_")}
    return kept | {name: str(value) for name, value in variables.items()}


def run(*arguments, check=True, env=None, **options):
    """Runs `orrery` to its end, with text output captured. `options` go to subprocess.run."""
    options = {"text": True, "timeout": 150} | options
    done = subprocess.run(
        [BINARY, *map(str, arguments)],
        env=environment(**env or {}),
        capture_output=True,
        **options,
    )
    assert not SANITIZER_REPORT.search(str(done.stderr)), done.stderr
    assert done.returncode == 0 or (not check and done.returncode > 0), done.stderr
    return done


def unique(prefix="t"):
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def wait_until(condition, timeout=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.02)
    return value


def dataset(name):
    """A file of the npm package vega-datasets, found as Node would find it."""
    for folder in (ROOT, *ROOT.parents):
        if (path := folder / "node_modules" / "vega-datasets" / "data" / name).exists():
            return path
    raise FileNotFoundError(f"{name} of vega-datasets; ./dev test installs it")


def conformance(name):
    """A file under $ORRERY_CONFORMANCE. Skips the test without it."""
    folder = os.environ.get("ORRERY_CONFORMANCE")
    if not folder:
        pytest.skip("ORRERY_CONFORMANCE does not name the conformance data")
    return Path(folder) / name


def signed_headers(method, path, key=WELL_KNOWN_KEY, *, date=None, resource=None):
    """`path` is percent-encoded. `resource`, as (type, link), replaces what it implies."""
    segments = [unquote(part) for part in path.partition("?")[0].split("/") if part]
    if resource:
        kind, link = resource
    elif not segments:
        kind, link = "", ""
    elif segments[0].startswith("_"):
        kind, link = "admin", "/".join(segments)
    elif len(segments) % 2:
        kind, link = segments[-1], "/".join(segments[:-1])
    elif segments[0] == "offers":
        kind, link = "offers", segments[1].lower()
    else:
        kind, link = segments[-2], "/".join(segments)
    date = date or formatdate(usegmt=True)
    text = f"{method.lower()}\n{kind.lower()}\n{link}\n{date.lower()}\n\n"
    digest = hmac.digest(base64.b64decode(key), text.encode(), hashlib.sha256)
    token = f"type=master&ver=1.0&sig={base64.b64encode(digest).decode()}"
    return {"x-ms-date": date, "x-ms-version": "2020-07-15", "authorization": quote(token, safe="")}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage  # Names match in any letter case.
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def substatus(self):
        return int(self.headers.get("x-ms-substatus", 0))

    @property
    def charge(self):
        return float(self.headers["x-ms-request-charge"])

    def expect(self, status, substatus=None):
        assert self.status == status, f"{self.status}/{self.substatus} {self.body[:600]}"
        assert substatus in (None, self.substatus), f"substatus {self.substatus}"
        return self


class Rest:
    """Signed requests. Each thread gets a connection of its own. Nothing is retried."""

    def __init__(self, server, key=None, *, tls=False, timeout=60):
        self.server, self.key, self.tls = server, key or server.key, tls
        self.timeout = timeout
        self._local = threading.local()

    def _connection(self):
        if getattr(self._local, "process", None) is not self.server.process:
            address = (self.server.ip, self.server.port)
            self._local.process = self.server.process
            self._local.connection = (
                http.client.HTTPSConnection(
                    *address, timeout=self.timeout, context=self.server.tls_context()
                )
                if self.tls
                else http.client.HTTPConnection(*address, timeout=self.timeout)
            )
        return self._local.connection

    def request(self, method, path, body=None, headers=None, *, pk=..., sign=True, resource=None):
        """A body of bytes goes as it is, any other as JSON. `pk` is a key value, or a list."""
        sent = signed_headers(method, path, self.key, resource=resource) if sign else {}
        if body is not None:
            sent["content-type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        if pk is not ...:
            sent["x-ms-documentdb-partitionkey"] = json.dumps(pk if isinstance(pk, list) else [pk])
        sent |= {name.lower(): str(value) for name, value in (headers or {}).items()}
        connection = self._connection()
        try:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        except BaseException:
            connection.close()
            raise

    def get(self, path, headers=None, **options):
        return self.request("GET", path, None, headers, **options)

    def delete(self, path, headers=None, **options):
        return self.request("DELETE", path, None, headers, **options)

    def post(self, path, body=None, headers=None, **options):
        return self.request("POST", path, body, headers, **options)

    def put(self, path, body=None, headers=None, **options):
        return self.request("PUT", path, body, headers, **options)

    def query(self, container, text, parameters=None, headers=None, **options):
        """One page. `parameters` is a dict such as {"@n": 1}."""
        named = [{"name": name, "value": value} for name, value in (parameters or {}).items()]
        body = {"query": text, "parameters": named}
        return self.post(f"{container}/docs", body, QUERY | (headers or {}), **options)

    def rows(self, container, text="SELECT * FROM c", parameters=None, headers=None, **options):
        """The rows of every page."""
        rows, headers = [], {"x-ms-max-item-count": 1000} | (headers or {})
        while True:
            page = self.query(container, text, parameters, headers, **options).expect(200)
            rows += page.json["Documents"]
            if "x-ms-continuation" not in page.headers:
                return rows
            headers["x-ms-continuation"] = page.headers["x-ms-continuation"]

    def create_container(self, key="/pk", throughput=None, *, db=None, name="c", **definition):
        """In a new database, unless `db` names one. Returns "/dbs/D/colls/C"."""
        db, paths = db or unique("db"), key.split(",")
        assert self.post("/dbs", {"id": db}).status in (201, 409)
        kind = "Hash" if len(paths) == 1 else "MultiHash"
        body = {"id": name, "partitionKey": {"paths": paths, "kind": kind, "version": 2}}
        headers = {"x-ms-offer-throughput": throughput} if throughput else {}
        self.post(f"/dbs/{quote(db)}/colls", body | definition, headers).expect(201)
        return f"/dbs/{quote(db)}/colls/{quote(name)}"


class Server:
    """`orrery serve` on a free port. All its files lie in `folder`, its data in `self.data`."""

    ip = "127.0.0.1"

    def __init__(self, folder, *arguments, durable=False, key=None, env=None, wrapper=()):
        self.folder, self.data = Path(folder), Path(folder) / "data"
        self.key = key or WELL_KNOWN_KEY
        self.arguments = [*map(str, arguments), *(["--account-key", key] if key else [])]
        self.storage = ["--data", str(self.data)] if durable else ["--memory"]
        self.env = environment(XDG_STATE_HOME=self.folder, **env or {})
        self.wrapper = list(wrapper)
        self.port, self.process, self.banner = 0, None, ""
        self.rest = Rest(self)

    def start(self):
        """Returns once it is serving. It keeps its port from one start to the next."""
        command = [BINARY, "serve", "--port", str(self.port), *self.storage, *self.arguments]
        with open(self.folder / "server.log", "ab") as log:
            self.process = subprocess.Popen(
                self.wrapper + command,
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.banner = ""
        while "Connection string:" not in self.banner:
            line = self.process.stdout.readline()
            assert line, f"the server exited with {self.process.wait()}:\n{self.log}"
            self.banner += line
        self.port = int(re.search(r", port (\d+)\.", self.banner)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.https_url = f"https://localhost:{self.port}"
        return self

    def _end(self, how, expected_status):
        if not self.process or self.process.stdout.closed:
            return
        self.process.send_signal(how)
        try:
            status = self.process.wait(60)
        finally:
            self.process.kill()
            self.process.stdout.close()
        log = self.log
        assert status == expected_status and not SANITIZER_REPORT.search(log), (status, log[-8000:])

    def stop(self):
        """SIGTERM. Fails unless it exits cleanly, so a crash or a leak is never missed."""
        self._end(signal.SIGTERM, 0)

    def kill(self):
        self._end(signal.SIGKILL, -signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    @property
    def ca_file(self):
        path = self.folder / "trusted.pem"
        if not path.exists():
            path.write_bytes(self.rest.get("/_certificate", sign=False).expect(200).body)
        return str(path)

    def tls_context(self):
        return ssl.create_default_context(cafile=self.ca_file)

    def client(self, *, tls=False, key=None, **options):
        """The Python SDK, with endpoint discovery left on."""
        if tls:
            options["connection_verify"] = self.ca_file
        return CosmosClient(self.https_url if tls else self.url, key or self.key, **options)

    def cli(self, *arguments, env=None, **options):
        """Runs a client command against this server; see `run`."""
        here = {"ORRERY_ENDPOINT": self.url, "ORRERY_ACCOUNT_KEY": self.key}
        return run(*arguments, env=here | (env or {}), **options)

    def memory_bytes(self, field="VmRSS"):
        """VmRSS is now, and VmHWM the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024
