"""Offers, throttling, and the limits on size."""

import itertools
import json
import time

import pytest
from azure.cosmos import PartitionKey, ThroughputProperties, exceptions

from harness import unique, wait_until

AUTOSCALE = "x-ms-cosmos-offer-autopilot-settings"


def report(rest, path):
    return rest.get(f"/_admin{path}/partitions?series=false").expect(200).json


def offer_of(rest, path):
    rid = rest.get(path).json["_rid"]
    (offer,) = [o for o in rest.get("/offers").json["Offers"] if o["offerResourceId"] == rid]
    return offer


def set_ru(rest, path, ru, headers=None):
    offer = offer_of(rest, path)
    return rest.put(f"/offers/{offer['id']}", offer | {"content": {"offerThroughput": ru}}, headers)


def book_holidays(rest, path, key):
    """Offers 1,600 RU/s, nine tenths of it for Beach, for two seconds or until a 429."""
    kinds = itertools.cycle(["Beach"] * 9 + ["Ski"])
    replies = []
    for n in range(32):
        item = {"id": str(n), "type": next(kinds), "brochure": "x" * 200_000}
        replies.append((item, rest.post(f"{path}/docs", item, pk=item[key])))
        time.sleep(0.0625)
    return replies


def spread_thinly(rest, key):
    """8,000 RU/s over 20 partitions, as raising and then lowering the throughput leaves it."""
    path = rest.create_container(f"/{key}", 120_000)
    set_ru(rest, path, 8000).expect(200)
    return path


def test_a_hot_key_is_throttled_while_the_container_idles(start_server):
    server = start_server()
    rest, path = server.rest, spread_thinly(server.rest, "type")
    replies = book_holidays(rest, path, "type")
    refused = [(item, reply) for item, reply in replies if reply.status == 429]
    assert refused and {item["type"] for item, _ in refused} == {"Beach"}
    assert all(reply.substatus == 3200 and reply.charge == 0 for _, reply in refused)

    seen = report(rest, path)
    assert seen["items"] == len(replies) - len(refused)
    (hot,) = [p for p in seen["partitions"] if p["use"]["throttled"]]
    assert hot["budget"] == 400 and hot["use"]["normalized"] == 1
    assert seen["use"]["peakRuPerSecond"] < 8000 / 4
    table = server.cli("partitions", "--db", seen["database"], "--container", "c").stdout
    assert 'The key ["Beach"] is hot' in table
    assert "orrery_partition_" in rest.get("/_metrics").expect(200).body.decode()

    better = book_holidays(rest, spread_thinly(rest, "id"), "id")
    assert {reply.status for _, reply in better} == {201}


def test_retry_after_is_long_enough(start_server):
    rest = start_server().rest
    path = rest.create_container(throughput=400)
    rest.post(f"{path}/docs", {"id": "a", "pk": 1, "text": "x" * 600_000}, pk=1).expect(201)
    refused = wait_until(lambda: (r := rest.get(f"{path}/docs/a", pk=1)).status == 429 and r)
    time.sleep(int(refused.headers["x-ms-retry-after-ms"]) / 1000)
    rest.get(f"{path}/docs/a", pk=1).expect(200)


def test_containers_that_share_throughput_throttle_each_other(start_server):
    rest, db = start_server().rest, unique("db")
    rest.post("/dbs", {"id": db}, {"x-ms-offer-throughput": 400}).expect(201)
    first, second = (rest.create_container(db=db, name=name) for name in "ab")
    own = rest.create_container(db=db, name="own", throughput=400)
    rest.post(f"{first}/docs", {"id": "a", "pk": 1, "text": "x" * 1_500_000}, pk=1).expect(201)
    rest.get(f"{second}/docs/a", pk=1).expect(429, 3200)
    rest.get(f"{own}/docs/a", pk=1).expect(404)


def test_a_raise_splits_and_a_fall_keeps_the_ranges(database):
    shop = database.create_container("shop", PartitionKey("/pk"), offer_throughput=12000)
    assert shop.replace_throughput(20000).offer_throughput == 20000
    assert shop.replace_throughput(60000).offer_throughput == 20000
    wait_until(lambda: shop.get_throughput().offer_throughput == 60000)
    with pytest.raises(exceptions.CosmosHttpResponseError, match="from 600 to"):
        shop.replace_throughput(500)
    assert shop.replace_throughput(600).offer_throughput == 600
    assert len(list(shop.read_feed_ranges(force_refresh=True))) == 6


def test_a_raise_is_pending_until_its_splits_are_done(rest):
    path = rest.create_container(throughput=12000)
    assert set_ru(rest, path, 30000).expect(200).headers["x-ms-offer-replace-pending"] == "true"
    wait_until(lambda: offer_of(rest, path)["content"]["offerThroughput"] == 30000)
    partitions = report(rest, path)["partitions"]
    assert sorted(p["hashShare"] for p in partitions) == [0.25, 0.25, 0.5]
    assert [p["budget"] for p in partitions] == [10000] * 3
    assert b"Lower the throughput" in rest.post(f"/_admin{path}/merge").expect(400).body


def test_autoscale_and_migration(database, rest):
    scaling = ThroughputProperties(auto_scale_max_throughput=4000)
    shop = database.create_container("shop", PartitionKey("/pk"), offer_throughput=scaling)
    assert shop.get_throughput().auto_scale_max_throughput == 4000
    path = f"/dbs/{database.id}/colls/shop"
    set_ru(rest, path, 500).expect(400)
    manual = set_ru(rest, path, -1, {"x-ms-cosmos-migrate-offer-to-manual-throughput": True})
    assert manual.expect(200).json["content"]["offerThroughput"] == 4000
    set_ru(rest, path, 2400).expect(200)
    back = set_ru(rest, path, -1, {"x-ms-cosmos-migrate-offer-to-autopilot": True}).expect(200)
    assert back.json["content"]["offerAutopilotSettings"] == {"maxThroughput": 2000}


def test_redistribution(rest):
    path = rest.create_container(throughput=12000)
    shares = f"/_admin{path}/throughput"
    uneven = rest.put(shares, {"ranges": {"0": 1000}}).expect(200).json
    assert [p["budget"] for p in uneven["partitions"]] == [1000, 6000]
    set_ru(rest, path, 8000).expect(400)
    rest.put(shares, {"ranges": {"7": 1000}}).expect(400)
    rest.put(shares, {"ranges": {"1": 16000}}).expect(200)
    wait_until(
        lambda: [p["budget"] for p in report(rest, path)["partitions"]] == [1000, 8000, 8000]
    )
    equal = rest.put(shares, {}).expect(200).json
    assert [p["budget"] for p in equal["partitions"]] == [pytest.approx(17000 / 3, abs=0.01)] * 3


def test_shares_stay_within_the_limits_of_a_total(rest):
    path = rest.create_container(throughput=360_000)
    for share in (1, 20000):
        shares = {"ranges": {str(id): share for id in range(60)}}
        assert b"must total" in rest.put(f"/_admin{path}/throughput", shares).expect(400).body


def test_shared_minimums_now_and_formerly(start_server):
    for options, most in [([], 25), (["--older-shared-minimum"], 2)]:
        rest = start_server(*options).rest
        rest.post("/dbs", {"id": "d"}, {"x-ms-offer-throughput": 800}).expect(201)
        for n in range(most):
            rest.create_container(db="d", name=str(n))
        rest.post("/dbs/d/colls", {"id": "more", "partitionKey": {"paths": ["/pk"]}}).expect(400)


def test_a_serverless_account_has_no_offers(start_server):
    rest = start_server("--serverless").rest
    assert report(rest, rest.create_container())["partitions"][0]["budget"] == 5000
    rest.post("/dbs", {"id": "d"}, {AUTOSCALE: json.dumps({"maxThroughput": 1000})}).expect(400)
    rest.get("/offers").expect(400)


def test_a_full_logical_partition_refuses_only_growth(start_server):
    rest = start_server("--no-throttle", "--logical-limit", "10KB").rest
    path = rest.create_container()
    docs = f"{path}/docs"

    def add(id, key):
        return rest.post(docs, {"id": id, "pk": key, "text": "x" * 1000}, pk=key)

    assert [add(str(n), "big").status for n in range(10)] == [201] * 9 + [403]
    assert add("more", "big").expect(403, 1014).charge == 1.24
    assert [w["key"] for w in report(rest, path)["warnings"]] == [["big"]]
    add("other", "small").expect(201)
    rest.get(f"{docs}/0", pk="big").expect(200)
    rest.delete(f"{docs}/0", pk="big").expect(204)
    add("more", "big").expect(201)
