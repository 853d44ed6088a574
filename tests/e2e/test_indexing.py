"""Indexing policies: what they let a query use, what they refuse, and changing them."""

import json
from urllib.parse import unquote

import pytest

from harness import wait_until

ITEMS = 3000
PROGRESS = "x-ms-documentdb-collection-index-transformation-progress"
BY_AISLE_AND_PRICE = [[{"path": "/aisle"}, {"path": "/price", "order": "ascending"}]]


def policy(*excluded, **rest):
    paths = [{"path": path} for path in excluded]
    return {"includedPaths": [{"path": "/*"}], "excludedPaths": paths} | rest


def stock(rest, count, **definition):
    container = rest.create_container(**definition)
    headers = {"x-ms-cosmos-is-batch-request": True, "x-ms-cosmos-batch-atomic": True}
    items = [{"id": str(n), "pk": 1, "aisle": n % 3, "price": n} for n in range(count)]
    for start in range(0, count, 100):
        batch = [{"operationType": "Create", "resourceBody": i} for i in items[start : start + 100]]
        rest.post(f"{container}/docs", batch, headers, pk=1).expect(200)
    return container


def change(rest, container, **settings):
    rest.put(container, rest.get(container).json | settings).expect(200)


def await_index(rest, container):
    quota = {"x-ms-documentdb-populatequotainfo": True}
    wait_until(lambda: rest.get(container, quota).headers[PROGRESS] == "100")


def explain(rest, container, text):
    """The rows, how many items were read, and the paths whose index was used and was missed."""
    headers = {
        "x-ms-documentdb-populatequerymetrics": True,
        "x-ms-cosmos-populateindexmetrics-V2": True,
    }
    page = rest.query(container, text, None, headers, pk=1).expect(200)
    metrics = dict(m.split("=") for m in page.headers["x-ms-documentdb-query-metrics"].split(";"))
    indexes = json.loads(unquote(page.headers["x-ms-cosmos-index-utilization"]))
    used, missed = (
        [index["IndexSpec"] for index in indexes[kind]["SingleIndexes"]]
        for kind in ("Utilized", "Potential")
    )
    used.remove("/pk/?")
    return page.json["Documents"], int(metrics["retrievedDocumentCount"]), used, missed


CHEAP = "SELECT VALUE c.price FROM c WHERE c.price < 2"
DEAREST = "SELECT TOP 2 VALUE c.price FROM c ORDER BY c.price DESC"


def test_an_excluded_path_is_scanned_and_cannot_be_sorted(rest):
    container = stock(rest, 50, indexingPolicy=policy("/price/?"))
    assert explain(rest, container, CHEAP) == ([0, 1], 50, [], ["/price/?"])
    assert "excluded" in rest.query(container, DEAREST, pk=1).expect(400).json["message"]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("c.aisle, c.price", [0, 3, 1, 4, 2]),
        ("c.aisle DESC, c.price DESC", [2, 4, 1, 3, 0]),
        ("c.aisle, c.price DESC", None),
        ("c.price, c.aisle", None),
        ("c.aisle, c.price, c.id", None),
    ],
)
def test_several_sort_columns_need_their_composite_index(rest, order, expected):
    container = stock(rest, 5, indexingPolicy=policy(compositeIndexes=BY_AISLE_AND_PRICE))
    reply = rest.query(container, f"SELECT VALUE c.price FROM c ORDER BY {order}", pk=1)
    if expected:
        assert reply.expect(200).json["Documents"] == expected
    else:
        assert "composite index" in reply.expect(400).json["message"]


def test_a_changed_policy_reindexes_beside_writes_and_is_durable(start_server):
    server = start_server("--no-throttle", durable=True)
    rest = server.rest
    container = stock(rest, ITEMS, indexingPolicy=policy("/price/?"))
    change(rest, container, indexingPolicy=policy(compositeIndexes=BY_AISLE_AND_PRICE))
    rest.put(f"{container}/docs/7", {"id": "7", "pk": 1, "price": 9999}, pk=1).expect(200)
    rest.delete(f"{container}/docs/0", pk=1).expect(204)
    assert rest.rows(container, CHEAP) == [1]
    for _ in range(2):
        await_index(rest, container)
        assert explain(rest, container, CHEAP) == ([1], 1, ["/price/?"], [])
        assert rest.rows(container, DEAREST, pk=1) == [9999, ITEMS - 1]
        text = "SELECT TOP 2 VALUE c.price FROM c ORDER BY c.aisle, c.price"
        assert rest.rows(container, text, pk=1) == [9999, 3]
        server.restart()


def test_reindexing_resumes_after_a_crash(start_server):
    server = start_server("--no-throttle", durable=True)
    container = stock(server.rest, ITEMS, indexingPolicy=policy("/price/?"))
    change(server.rest, container, indexingPolicy=policy())
    server.kill()
    server.start()
    await_index(server.rest, container)
    assert explain(server.rest, container, CHEAP) == ([0, 1], 2, ["/price/?"], [])


def test_a_removed_path_stops_serving_at_once(rest):
    container = stock(rest, ITEMS)
    change(rest, container, indexingPolicy={"indexingMode": "none", "automatic": False})
    rest.query(container, DEAREST, pk=1).expect(400)
    assert explain(rest, container, CHEAP) == ([0, 1], ITEMS, [], ["/price/?"])
    change(rest, container, indexingPolicy=policy())
    await_index(rest, container)
    assert explain(rest, container, CHEAP) == ([0, 1], 2, ["/price/?"], [])


def test_a_computed_property_is_indexed_only_by_name(rest):
    def rebate(expression):
        return [{"name": "rebate", "query": f"SELECT VALUE {expression} FROM c"}]

    container = stock(rest, 50, computedProperties=rebate("c.price / 2"))
    text = "SELECT VALUE c.price FROM c WHERE c.rebate = 4"
    assert explain(rest, container, text) == ([8], 50, [], ["/rebate/?"])
    named = {"includedPaths": [{"path": "/*"}, {"path": "/rebate/?"}]}
    change(rest, container, indexingPolicy=named)
    await_index(rest, container)
    assert explain(rest, container, text) == ([8], 1, ["/rebate/?"], [])
    change(rest, container, computedProperties=rebate("c.price / 4"))
    assert rest.rows(container, text) == [16]
    await_index(rest, container)
    assert explain(rest, container, text) == ([16], 1, ["/rebate/?"], [])


@pytest.mark.parametrize("lacking", [[0], [1499], [0, 1, 700, 1100, 1101, 1499], [257, 514, 900]])
def test_the_few_items_without_the_sorted_path_are_all_found(rest, lacking):
    container = stock(rest, 1500)
    for n in lacking:
        rest.put(f"{container}/docs/{n}", {"id": str(n), "pk": 1}, pk=1).expect(200)
    ids = [str(n) for n in sorted(range(1500), key=lambda n: n not in lacking)]
    text = "SELECT VALUE c.id FROM c ORDER BY c.price"
    assert rest.rows(container, text, pk=1) == ids
    assert rest.rows(container, f"{text} DESC", pk=1) == ids[::-1]
