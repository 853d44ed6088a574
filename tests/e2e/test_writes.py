"""Patch, batch, bulk, unique keys, time to live and delete by partition key."""

import json
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.cosmos import PartitionKey

from harness import unique, wait_until

BATCH = {"x-ms-cosmos-is-batch-request": True}
ATOMIC = BATCH | {"x-ms-cosmos-batch-atomic": True}
BULK = BATCH | {"x-ms-documentdb-partitionkeyrangeid": 0}
CONTINUE = BULK | {"x-ms-cosmos-batch-continue-on-error": True}
BEFORE = {"n": 1, "list": [1, 2], "box": {"a/b": 1}}


@pytest.fixture
def path(rest):
    return rest.create_container()


def create(rest, path, name, key="a", **properties):
    return rest.post(f"{path}/docs", {"id": name, "pk": key} | properties, pk=key)


def ids(rest, path, **options):
    return sorted(rest.rows(path, "SELECT VALUE c.id FROM c", **options))


def creation(name, key="a", **properties):
    item = {"id": name, "pk": key} | properties
    return {"operationType": "Create", "partitionKey": json.dumps([key]), "resourceBody": item}


def statuses(reply):
    return [result["statusCode"] for result in reply.json]


def stored(rest, path):
    """How many items take up space, seen or not."""
    usage = rest.get(path, {"x-ms-documentdb-populatequotainfo": True}).headers
    return int(
        dict(p.split("=") for p in usage["x-ms-resource-usage"].split(";") if p)["documentsCount"]
    )


def step(op, path, value=None):
    return {"op": op, "path": path, "from" if op == "move" else "value": value}


@pytest.mark.parametrize(
    ("operation", "change"),
    [
        (step("add", "/new", None), {"new": None}),
        (step("add", "/list/0", 0), {"list": [0, 1, 2]}),
        (step("add", "/list/-", 3), {"list": [1, 2, 3]}),
        (step("add", "/list/2", 3), {"list": [1, 2, 3]}),
        (step("set", "/list/0", 0), {"list": [0, 2]}),
        (step("replace", "/box/a~1b", 2), {"box": {"a/b": 2}}),
        (step("remove", "/list/0"), {"list": [2]}),
        (step("remove", "/box/a~1b"), {"box": {}}),
        (step("incr", "/n", -2.5), {"n": -1.5}),
        (step("incr", "/new", 4), {"new": 4}),
        (step("move", "/list/1", "/box/a~1b"), {"box": {}, "list": [1, 1, 2]}),
        (step("add", "/list/3", 0), None),
        (step("add", "/missing/x", 0), None),
        (step("replace", "/missing", 0), None),
        (step("remove", "/missing"), None),
        (step("incr", "/list", 1), None),
        (step("incr", "/n", "1"), None),
        (step("move", "/box/inner", "/box"), None),
        (step("set", "/id", "other"), None),
        (step("set", "/pk", "other"), None),
        (step("remove", "/pk"), None),
        (step("set", "/_ts", 0), None),
        (step("set", "n", 0), None),
        (step("copy", "/n", 0), None),
    ],
    ids=str,
)
def test_a_patch_applies_whole_or_not_at_all(rest, path, operation, change):
    before = create(rest, path, "x", **BEFORE).json
    patch = {"operations": [step("set", "/first", True), operation]}
    rest.request("PATCH", f"{path}/docs/x", patch, pk="a").expect(200 if change else 400)
    after = rest.get(f"{path}/docs/x", pk="a").json
    if change:
        before |= change | {"first": True, "_etag": after["_etag"], "_ts": after["_ts"]}
    assert after == before


def test_concurrent_increments_all_count(rest, path):
    create(rest, path, "x")
    patch = [step("incr", "/n", 1)]
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(
            lambda _: rest.request("PATCH", f"{path}/docs/x", patch, pk="a"), range(120)
        )
    assert sorted(reply.json["n"] for reply in replies) == list(range(1, 121))


def test_a_batch_sees_its_own_writes(database):
    box = database.create_container("c", PartitionKey("/pk"))
    item = {"id": "x", "pk": "a", "n": 1}
    operations = [
        ("create", (item,)),
        ("patch", ("x", [step("incr", "/n", 1)])),
        ("read", ("x",)),
        ("replace", ("x", item)),
        ("delete", ("x",)),
        ("upsert", (item | {"n": 7},)),
    ]
    results = box.execute_item_batch(operations, "a")
    assert [result["statusCode"] for result in results] == [201, 200, 200, 200, 204, 201]
    assert results[2]["resourceBody"]["n"] == 2
    total = float(results.get_response_headers()["x-ms-request-charge"])
    assert total == pytest.approx(sum(result["requestCharge"] for result in results), abs=0.05)
    assert box.read_items([("x", "a"), ("ghost", "b")]) == [results[5]["resourceBody"]]


@pytest.mark.parametrize(
    ("second", "status"),
    [
        (creation("first"), 409),
        (creation("far", "b"), 400),
        (creation("far", pk="b"), 400),
        ({"operationType": "Read", "id": "ghost"}, 404),
        ({"operationType": "Delete", "id": "first", "ifMatch": '"stale"'}, 412),
    ],
)
def test_a_failure_rolls_a_batch_back(rest, path, second, status):
    reply = rest.post(f"{path}/docs", [creation("first"), second, creation("last")], ATOMIC, pk="a")
    assert statuses(reply.expect(207)) == [424, status, 424]
    assert ids(rest, path) == []


def test_a_batch_has_limits(rest, path):
    many = [creation(str(n)) for n in range(101)]
    large = [creation(name, text="x" * 1_100_000) for name in "ab"]
    for batch, status in [([], 400), (many, 400), (large, 413), (many[:100], 200)]:
        assert ids(rest, path) == []
        rest.post(f"{path}/docs", batch, ATOMIC, pk="a").expect(status)


@pytest.mark.parametrize(("headers", "last"), [(CONTINUE, 201), (BULK, 424)])
def test_bulk_operations_stand_alone(rest, path, headers, last):
    bulk = [creation("x"), creation("y", "b"), creation("x"), creation("z", "c")]
    assert statuses(rest.post(f"{path}/docs", bulk, headers).expect(207)) == [201, 201, 409, last]
    assert ids(rest, path) == ["x", "y", "z"][: 3 if last == 201 else 2]


def test_bulk_sends_a_client_to_the_right_range(rest, path):
    bulk = [creation("x", f"k{n}") for n in range(40)]
    children = rest.post(f"/_admin{path}/split").json["to"]
    rest.post(f"{path}/docs", bulk, CONTINUE).expect(410, 1002)
    replies = [
        rest.post(f"{path}/docs", bulk, CONTINUE | {"x-ms-documentdb-partitionkeyrangeid": child})
        for child in children
    ]
    assert all(sorted(pair) == [201, 410] for pair in zip(*map(statuses, replies), strict=True))


def test_bulk_is_throttled_an_operation_at_a_time(start_server):
    rest = start_server().rest
    path = rest.create_container(throughput=400)
    bulk = [creation(f"{n:03}", text="x" * 15_000) for n in range(100)]
    results = rest.post(f"{path}/docs", bulk, CONTINUE).expect(207).json
    assert {result["statusCode"] for result in results} == {201, 429}
    assert all(r["retryAfterMilliseconds"] > 0 for r in results if r["statusCode"] == 429)
    assert stored(rest, path) == sum(result["statusCode"] == 201 for result in results)


def test_a_hybrid_row_batch_is_answered_in_kind(rest, path):
    def record(verb, present, field):
        row = struct.pack("<BiBiiB", 0x81, 2145473648, present, verb, 2, len(field)) + field
        return bytes.fromhex("81F1D8FF7F") + struct.pack("<iI", len(row), zlib.crc32(row)) + row

    segment = bytes.fromhex("81F0D8FF7F010A000000")
    body = segment + record(0, 0x43, b'{"id":"x","pk":"a"}') + record(4, 0x13, b"x")
    answer, found = rest.post(f"{path}/docs", body, ATOMIC, pk="a").expect(200).body, []
    assert answer.startswith(segment)
    answer = answer.removeprefix(segment)
    while answer:
        size, checksum = struct.unpack_from("<iI", answer, 5)
        row, answer = answer[13 : 13 + size], answer[13 + size :]
        assert zlib.crc32(row) == checksum
        found.append(struct.unpack_from("<i", row, 6)[0])
    assert found == [201, 204]


def test_unique_keys_hold_within_a_logical_partition(rest):
    path = rest.create_container(uniqueKeyPolicy={"uniqueKeys": [{"paths": ["/mail", "/at/zip"]}]})
    kim = {"mail": "kim", "at": {"zip": 1}}
    for name, key, properties, status in [
        ("x", "a", kim, 201),
        ("y", "a", kim, 409),
        ("y", "b", kim, 201),
        ("y", "a", kim | {"mail": "Kim"}, 201),
        ("bare", "a", {}, 201),
        ("null", "a", {"mail": None}, 409),
    ]:
        create(rest, path, name, key, **properties).expect(status)
    rest.put(f"{path}/docs/x", {"id": "x", "pk": "a"} | kim, pk="a").expect(200)
    rest.request("PATCH", f"{path}/docs/y", [step("set", "/mail", "kim")], pk="a").expect(409)
    rest.post(f"/_admin{path}/split").expect(200)
    create(rest, path, "z", **kim).expect(409)
    handover = [{"operationType": "Delete", "id": "x"}, creation("z", **kim)]
    assert statuses(rest.post(f"{path}/docs", handover, ATOMIC, pk="a")) == [204, 201]
    twins = [creation(name, mail="twin") for name in "pq"]
    assert statuses(rest.post(f"{path}/docs", twins, ATOMIC, pk="a")) == [424, 409]
    rest.put(path, rest.get(path).json | {"uniqueKeyPolicy": {"uniqueKeys": []}}).expect(403)


def test_one_of_many_rivals_gets_a_unique_key(rest):
    path = rest.create_container(uniqueKeyPolicy={"uniqueKeys": [{"paths": ["/seat"]}]})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: create(rest, path, unique(), seat=n // 6), range(120)))
    assert sorted(rest.rows(path, "SELECT VALUE c.seat FROM c")) == list(range(20))


def test_expired_items_vanish_and_are_reclaimed(rest):
    policy = {"uniqueKeys": [{"paths": ["/seat"]}]}
    expiring = rest.create_container(defaultTtl=1, uniqueKeyPolicy=policy)
    opted, off = rest.create_container(defaultTtl=-1), rest.create_container()
    for path in (off, opted, expiring):
        create(rest, path, "short", ttl=1, seat=1)
        create(rest, path, "never", ttl=-1, seat=2)
        create(rest, path, "long", ttl=3600, seat=3)
        create(rest, path, "plain", seat=4)
    wait_until(lambda: rest.get(f"{expiring}/docs/plain", pk="a").status == 404)
    assert ids(rest, expiring) == ["long", "never"]
    assert rest.rows(expiring, "SELECT VALUE COUNT(1) FROM c", pk="a") == [2]
    assert ids(rest, opted) == ["long", "never", "plain"]
    assert len(ids(rest, off)) == 4
    create(rest, expiring, "plain", ttl=-1, seat=1).expect(201)
    wait_until(lambda: (stored(rest, expiring), stored(rest, opted)) == (3, 3))
    rest.put(off, rest.get(off).json | {"defaultTtl": -1}).expect(200)
    assert ids(rest, off) == ["long", "never", "plain"]


def test_delete_by_key_is_immediate_and_survives_a_kill(start_server):
    server = start_server("--no-throttle", durable=True)
    rest, path = server.rest, server.rest.create_container(db="d")
    for hundred in range(8):
        batch = [creation(f"{hundred}-{n}") for n in range(100)]
        rest.post(f"{path}/docs", batch, ATOMIC, pk="a").expect(200)
    create(rest, path, "other", "b")
    with server.client() as client:
        box = client.get_database_client("d").get_container_client("c")
        box.delete_all_items_by_partition_key("a")
    create(rest, path, "7-99").expect(201)
    assert ids(rest, path) == ["7-99", "other"]
    server.kill()
    server.start()
    assert ids(rest, path) == ["7-99", "other"]
    wait_until(lambda: stored(rest, path) == 2)
    assert ids(rest, path) == ["7-99", "other"]
