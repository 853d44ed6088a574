"""A full disk, damaged files, and more clients than the server can serve."""

import asyncio
import json
import os
import random
import resource
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import BINARY, ON_CLUSTER, SANITIZED, run, signed_headers, wait_until

MB = 1 << 20
ITEMS = 200
CONNECTIONS = 5000
ONE_RANGE = {"x-ms-documentdb-partitionkeyrangeid": 0}


def item(n, size=10_000):
    return {"id": str(n), "pk": n, "pad": random.Random(n).randbytes(size).hex()}


def write(server, container, n, **shape):
    return server.rest.post(f"{container}/docs", item(n, **shape), pk=n)


def read(server, container, n):
    return server.rest.get(f"{container}/docs/{n}", pk=n)


def with_a_disk_of(size):
    """A wrapper for a command: ./data is a tmpfs that only the command has mounted."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*private, "mount -t tmpfs tmpfs /tmp"], capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs in a namespace")
    return [*private, f'mkdir data && mount -t tmpfs -o size={size} tmpfs data && exec "$0" "$@"']


def test_a_disk_that_is_full_at_the_start_is_named(tmp_path):
    command = [*with_a_disk_of("4k"), BINARY, "serve", "--port", "0", "--data", "data"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "'data' is full" in done.stderr


@pytest.mark.embedded("it needs a data directory")
def test_a_full_disk_refuses_writes_keeps_reads_and_recovers(start_server):
    server = start_server("--no-throttle", durable=True, wrapper=with_a_disk_of("200m"))
    disk = Path(f"/proc/{server.process.pid}/cwd/data")
    container = server.rest.create_container()
    with open(disk / "ballast", "wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - 20 * MB)

    stored = 0
    while (reply := write(server, container, stored, size=100_000)).status == 201:
        stored += 1
    assert "disk is full" in reply.expect(507).json["message"]

    # Another program takes the last byte, so that background work fails too. A flush that was
    # under way gives back its space as it ends, and that has to be taken as well.
    for name in ("first", "second", "third", "fourth"):
        with pytest.raises(OSError, match="No space"), open(disk / "ballast", "ab", 0) as ballast:
            while True:
                ballast.write(bytes(MB))
        if (reply := server.rest.post("/dbs", {"id": name})).status != 201:
            break
    reply.expect(507)
    read(server, container, stored - 1).expect(200)
    read(server, container, stored).expect(404)
    assert len(server.rest.rows(container, "SELECT c.id FROM c")) == stored

    (disk / "ballast").unlink()
    wait_until(lambda: write(server, container, stored).status == 201, timeout=90)
    server.rest.get(f"/dbs/{name}").expect(404)

    # What is on the disk at this moment must do for a restart.
    after = start_server("--no-throttle", durable=True)
    after.stop()
    shutil.rmtree(after.data)
    server.process.send_signal(signal.SIGSTOP)
    try:
        shutil.copytree(disk, after.data)
    finally:
        server.process.send_signal(signal.SIGCONT)
    for each in (server, after.start()):
        found = each.rest.rows(container, "SELECT VALUE c.pk FROM c WHERE c.pk >= 0")
        assert sorted(found) == list(range(stored + 1))


@pytest.fixture
def filled(start_server):
    server = start_server("--no-throttle", durable=True)
    container = server.rest.create_container()
    for n in range(ITEMS):
        write(server, container, n).expect(201)
    return server, container


def damage_largest(server, pattern):
    file = max((server.data / "store").glob(pattern), key=lambda path: path.stat().st_size)
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    return file


def refusal_to_start(server):
    done = run("serve", "--port", 0, "--data", server.data, check=False, timeout=30)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.embedded("it needs a data directory")
def test_a_damaged_table_is_reported_and_never_served(filled, tmp_path):
    server, container = filled
    server.stop()
    damage_largest(server, "*.sst")
    server.start()
    replies = [read(server, container, n) for n in range(ITEMS)]
    assert {reply.status for reply in replies} == {200, 500}
    for n, reply in enumerate(replies):
        if reply.status == 200:
            assert reply.json["pad"] == item(n)["pad"]
        else:
            assert "damaged" in reply.json["message"]
    scan = server.rest.query(container, "SELECT VALUE SUM(LENGTH(c.pad)) FROM c", None, ONE_RANGE)
    assert "damaged" in scan.expect(500).json["message"] and "damaged" in server.log
    assert "damaged" in server.cli("backup", tmp_path / "b", check=False).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.embedded("it needs a data directory")
def test_a_missing_table_stops_the_start(filled):
    server, _ = filled
    server.stop()
    damage_largest(server, "*.sst").unlink()
    assert "damaged" in refusal_to_start(server)


@pytest.mark.embedded("it needs a data directory")
def test_a_damaged_log_stops_the_start_rather_than_lose_later_writes(start_server):
    server = start_server("--no-throttle", durable=True)
    container = server.rest.create_container()
    for n in range(20):
        write(server, container, n).expect(201)
    server.kill()
    damage_largest(server, "*.log")
    assert "damaged" in refusal_to_start(server)


async def post(connection, path, body, headers):
    reader, writer = connection
    text = json.dumps(body)
    lines = signed_headers("POST", path) | headers | {"content-length": len(text)}
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    writer.write(f"POST {path} HTTP/1.1\r\n{head}\r\n{text}".encode())
    answer = (await reader.readuntil(b"\r\n\r\n")).lower()
    await reader.readexactly(int(answer.split(b"content-length: ")[1].split()[0]))
    status = int(answer.split()[1])
    assert status != 429 or (b"substatus: 3201" in answer and b"retry-after-ms" in answer)
    return status


def test_5000_connections_are_served_or_refused_in_bounded_memory(start_server):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 2 * CONNECTIONS:
        pytest.skip("the limit on open files is too low for 5,000 connections")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = start_server("--no-throttle", "--transfer-timeout", 150, durable=True)
    container = server.rest.create_container()
    docs = f"{container}/docs"

    async def scenario():
        at_rest = server.memory_bytes()
        held = [await asyncio.open_connection("127.0.0.1", server.port) for _ in range(CONNECTIONS)]
        key = {"x-ms-documentdb-partitionkey": "[1]"}
        writes = await asyncio.gather(
            *(post(each, docs, {"id": str(n), "pk": 1}, key) for n, each in enumerate(held))
        )
        # Each of these takes far longer to run than to send, and all arrive together.
        costly = {"query": "SELECT VALUE SUM(LENGTH(c.id)) FROM c"}
        headers = key | {"content-type": "application/query+json", "x-ms-documentdb-isquery": True}
        queries = await asyncio.gather(*(post(each, docs, costly, headers) for each in held))
        growth = server.memory_bytes("VmHWM") - at_rest
        server.rest.get("/_health").expect(200)
        for _, writer in held:
            writer.close()
        return writes, queries, growth

    writes, queries, growth = asyncio.run(scenario())
    print(f"writes {Counter(writes)}, queries {Counter(queries)}, {growth // MB} MB more")
    busy = {429, 503} if ON_CLUSTER else {429}
    assert set(writes) - busy == {201} and set(queries) - busy == {200} and 429 in queries
    stored = server.rest.rows(container, "SELECT VALUE c.id FROM c")
    assert sorted(map(int, stored)) == [n for n, status in enumerate(writes) if status == 201]
    assert SANITIZED or growth < 256 * MB
