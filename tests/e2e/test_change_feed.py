"""Both change feeds, and their tokens across restarts, splits and merges."""

import random
import time
from collections import defaultdict
from email.utils import formatdate

import pytest
from azure.cosmos import PartitionKey

from follower import ALL, LATEST, Follower, now
from harness import wait_until

ATOMIC = {"x-ms-cosmos-is-batch-request": True, "x-ms-cosmos-batch-atomic": True}
UPSERT = {"x-ms-documentdb-is-upsert": True}


def upsert(rest, path, name, key="a", **properties):
    return rest.post(f"{path}/docs", {"id": name, "pk": key} | properties, UPSERT, pk=key).json


def changes(rest, path, headers):
    reply = rest.get(f"{path}/docs", headers)
    return [] if reply.status == 304 else reply.expect(200).json["Documents"]


def test_lagging_tokens_survive_restarts_splits_and_merges(start_server):
    server, chance = start_server("--no-throttle", durable=True), random.Random(1)
    rest, path = server.rest, server.rest.create_container()
    latest, every = Follower(rest, path, LATEST), Follower(rest, path, ALL)
    history, live = defaultdict(list), {}
    events = ["split", "split", "kill", "merge", "split", "restart", "merge", "merge", "split"]
    for event in events:
        for _ in range(40):
            key, name = place = f"k{chance.randrange(12)}", chance.choice("xyz")
            if place in live and chance.random() < 0.3:
                rest.delete(f"{path}/docs/{name}", pk=key).expect(204)
                history[key].append(("delete", None, live.pop(place)))
            else:
                before, live[place] = live.get(place), upsert(rest, path, name, key)["_etag"]
                history[key].append(("replace" if before else "create", live[place], before))
        for follower in chance.choices([latest, every], k=4):
            follower.read_a_page_of_each_span()
        if event in ("split", "merge"):
            rest.post(f"/_admin{path}/{event}").expect(200)
        else:
            server.kill() if event == "kill" else server.stop()
            server.start()
    while latest.read_a_page_of_each_span() | every.read_a_page_of_each_span():
        pass

    told = defaultdict(list)
    for row in every.rows:
        current, previous = row["current"], row.get("previous", {})
        change = (row["metadata"]["operationType"], current.get("_etag"), previous.get("_etag"))
        told[(current or previous)["pk"]].append(change)
    assert told == history
    assert {(row["pk"], row["id"]): row["_etag"] for row in latest.rows}.items() >= live.items()
    for key, writes in history.items():
        seen = [row["_etag"] for row in latest.rows if row["pk"] == key]
        assert seen == [etag for _, etag, _ in writes if etag in seen]


@pytest.mark.parametrize("mode", ["LatestVersion", "AllVersionsAndDeletes"])
def test_the_sdk_resumes_across_a_split_and_a_merge(rest, database, mode):
    box = database.create_container("c", PartitionKey("/pk"))
    feed = box.query_items_change_feed(start_time="Now", mode=mode)
    assert list(feed) == []
    for event in ("split", "split", "merge", "merge"):
        token = box.client_connection.last_response_headers["etag"]
        written = [box.create_item({"id": event, "pk": f"{time.time()}"}) for _ in range(12)]
        rest.post(f"/_admin/{box.container_link}/{event}").expect(200)
        rows = [row.get("current", row) for row in box.query_items_change_feed(continuation=token)]
        assert sorted(row["_rid"] for row in rows) == sorted(item["_rid"] for item in written)


def test_a_feed_is_scoped_by_key_prefix_or_feed_range(database):
    key = PartitionKey(["/land", "/shop"], "MultiHash")
    box = database.create_container("c", key, offer_throughput=18000)
    places = [(land, shop) for land in "uvwxyz" for shop in "pq"]
    for land, shop in places:
        box.create_item({"id": "i", "land": land, "shop": shop})

    def read(**scope):
        feed = box.query_items_change_feed(start_time="Beginning", **scope)
        return [(item["land"], item["shop"]) for item in feed]

    assert read(partition_key=["x", "p"]) == [("x", "p")]
    assert read(partition_key=["x"]) == [("x", "p"), ("x", "q")]
    parts = [read(feed_range=each) for each in box.read_feed_ranges()]
    assert len(parts) == 3 and sorted(sum(parts, [])) == places


@pytest.mark.parametrize("mode", [LATEST, ALL])
def test_a_page_never_ends_inside_a_transaction(rest, mode):
    path = rest.create_container()
    headers = now(rest, path, mode) | {"x-ms-max-item-count": 2}
    for size in (1, 5, 2, 3):
        items = [{"id": f"{size}-{n}", "pk": "a"} for n in range(size)]
        batch = [{"operationType": "Create", "resourceBody": item} for item in items]
        rest.post(f"{path}/docs", batch, ATOMIC, pk="a").expect(200)
    for size in (6, 2, 3):
        page = rest.get(f"{path}/docs", headers).expect(200)
        assert page.json["_count"] == size
        headers["if-none-match"] = page.headers["etag"]


def test_a_feed_starts_at_a_time_and_tells_of_expiry(rest):
    path = rest.create_container(defaultTtl=-1)
    start = now(rest, path, ALL)
    moment = upsert(rest, path, "early")["_ts"] + 1
    upsert(rest, path, "brief", ttl=1)
    wait_until(lambda: time.time() > moment + 0.05)
    upsert(rest, path, "late")
    since = {"if-modified-since": formatdate(moment, usegmt=True)}
    assert "early" not in [row["id"] for row in changes(rest, path, LATEST | since)]
    as_go_writes_it = {name: date.replace("GMT", "UTC") for name, date in since.items()}
    assert changes(rest, path, LATEST | as_go_writes_it)[-1]["id"] == "late"

    [expiry] = wait_until(lambda: [row for row in changes(rest, path, start) if not row["current"]])
    facts = {"operationType": "delete", "timeToLiveExpired": True, "partitionKey": {"pk": "a"}}
    assert expiry["metadata"].items() >= (facts | {"id": "brief"}).items()
    assert [row["id"] for row in changes(rest, path, LATEST)] == ["early", "late"]


def test_history_is_refused_rather_than_served_with_a_gap(start_server):
    rest = start_server("--history-retention", 1).rest
    path = rest.create_container()
    old = now(rest, path, ALL)
    for n in range(3):
        upsert(rest, path, "x", n=n)
    wait_until(lambda: rest.get(f"{path}/docs", old).status == 400)
    assert [row["n"] for row in changes(rest, path, old | LATEST)] == [2]
    assert changes(rest, path, now(rest, path, ALL)) == []
    for headers in (ALL, LATEST | {"if-none-match": '"999"'}, LATEST | {"if-none-match": "x"}):
        rest.get(f"{path}/docs", headers).expect(400)
