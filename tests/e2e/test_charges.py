"""Request charges: worked examples, and a replay of the service's published figures."""

import json
import math
import statistics

import pytest

from harness import SANITIZED, conformance

POLICIES = {
    "default": None,
    "none": {"indexingMode": "none", "automatic": False},
    "partition key path only": {
        "includedPaths": [{"path": "/pk/?"}],
        "excludedPaths": [{"path": "/*"}],
    },
}
UPSERT = {"x-ms-documentdb-is-upsert": True}


def test_the_documented_example(rest):
    path = rest.create_container("/type", 12000)
    item = {"id": "a", "type": "Beach", "nights": 7}
    assert rest.post(f"{path}/docs", item, pk="Beach").charge == 6.28
    assert rest.get(f"{path}/docs/a", pk="Beach").charge == 1
    assert rest.post(f"{path}/docs", item, pk="Beach").expect(409).charge == 1.24
    by_nights = "SELECT * FROM c WHERE c.nights = 7"
    assert rest.query(path, by_nights, pk="Beach").charge == 2.83
    assert rest.query(path, by_nights).charge == pytest.approx(2.83 + 2.80)


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def shaped(point, id="a"):
    """An item of the point's size, with as many index terms as it states."""
    item = {"id": id, "pk": "k"}
    if point["indexing"] == "default":
        nodes = point.get("indexed_nodes") or 2 - point.get("indexed_terms", 1) % 2
        scalars = (point.get("indexed_terms", 9 + nodes) - nodes) // 2
        item |= {f"s{n}": "" for n in range(scalars - 2)} | {f"o{n}": {} for n in range(nodes - 1)}
    size = point.get("item_bytes") or point.get("loaded_bytes", 0) // max(
        point.get("loaded_count", 1), 1
    )
    padded = "s0" if "s0" in item else "text" if point["indexing"] != "default" else None
    if padded:
        item[padded] = ""
        item[padded] = "x" * max(size - len(compact(item)), 0)
    return item


def replay_query(rest, path, point, headers):
    loaded, wanted, lookups = point["loaded_count"], point["result_count"], point["index_lookups"]
    for first in range(0, loaded, 100):
        numbers = range(first, min(first + 100, loaded))
        batch = [
            {"operationType": "Create", "resourceBody": shaped(point, str(n))} for n in numbers
        ]
        batching = {"x-ms-cosmos-is-batch-request": True, "x-ms-cosmos-batch-atomic": True}
        rest.post(f"{path}/docs", batch, batching, pk="k").expect(200)
    ids = ", ".join(f'"{n}"' for n in range(max(lookups - 1, 1)))
    where = (
        f"StringToNumber(c.id) < {wanted}"
        if not lookups
        else "c.pk = 'k'" + (f" AND c.id IN ({ids})" if lookups > 1 else "")
    )
    columns = "c.id" if point.get("returned_bytes", math.inf) < 1000 else "*"
    charge, rows = 0, 0
    while True:
        page = rest.query(path, f"SELECT {columns} FROM c WHERE {where}", None, headers).expect(200)
        charge, rows = charge + page.charge, rows + page.json["_count"]
        if "x-ms-continuation" not in page.headers:
            assert rows == wanted, point["name"]
            return charge
        headers = headers | {"x-ms-continuation": page.headers["x-ms-continuation"]}


def replay(rest, point):
    policy = POLICIES[point["indexing"]]
    path = rest.create_container(**({"indexingPolicy": policy} if policy else {}))
    level = {"x-ms-consistency-level": point.get("consistency", "session")}
    if point["operation"] == "query":
        return replay_query(rest, path, point, level)
    docs, item = f"{path}/docs", shaped(point)
    created = rest.post(docs, item, pk="k").expect(201)
    changes = {
        f"s{n}": "y" * len(item[f"s{n}"]) or 1 for n in range(point.get("changed_scalars", 0))
    }
    patch = [{"op": "set", "path": f"/{name}", "value": value} for name, value in changes.items()]
    send = {
        "create": lambda: created,
        "read": lambda: rest.get(f"{docs}/a", level, pk="k"),
        "read_feed": lambda: rest.get(docs, level),
        "replace": lambda: rest.put(f"{docs}/a", item | changes, pk="k"),
        "upsert": lambda: rest.post(docs, item | changes, UPSERT, pk="k"),
        "patch": lambda: rest.request("PATCH", f"{docs}/a", patch, pk="k"),
        "delete": lambda: rest.delete(f"{docs}/a", pk="k"),
    }
    return send[point["operation"]]().expect(point["status"]).charge


@pytest.mark.skipif(SANITIZED, reason="one point scans 400 MB")
def test_published_charges_are_met(start_server):
    lines = conformance("request-charges.jsonl").read_text().splitlines()
    points = [{k: v for k, v in json.loads(line).items() if v is not None} for line in lines]
    rest = start_server("--no-throttle", "--consistency", "Strong").rest
    errors = {
        point["name"]: abs(replay(rest, point) / point["charge"] - 1)
        for point in points
        if point["use"] == "check"
    }
    median, worst = statistics.median(errors.values()), sorted(errors, key=errors.get)[-12:]
    print(f"{len(errors)} points, median {median:.1%}", {n: f"{errors[n]:.0%}" for n in worst})
    print(sum(error < 0.05 for error in errors.values()), "are within 5%")
    assert len(errors) > 90 and median < 0.05
