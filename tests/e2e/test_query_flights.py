"""The Python SDK and `orrery query` over flights-20k.json on five partitions."""

import json
from collections import Counter
from statistics import fmean

import pytest
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness import dataset

PATH = "/dbs/air/colls/flights"
WHERE = ["--db", "air", "--container", "flights"]


@pytest.fixture(scope="module")
def flights():
    return json.loads(dataset("flights-20k.json").read_text())


@pytest.fixture(scope="module")
def container(server, client):
    options = ["--partition-key", "/origin", "--throughput", 30000]
    server.cli("import", dataset("flights-20k.json"), *WHERE, *options)
    container = client.get_database_client("air").get_container_client("flights")
    assert len(list(container.read_feed_ranges())) == 5
    return container


def ask(container, text, **options):
    return list(container.query_items(text, enable_cross_partition_query=True, **options))


def command(server, text, *arguments):
    done = server.cli("query", text, *WHERE, *arguments)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


@pytest.fixture(params=["SDK", "command"])
def run(request, server, container):
    if request.param == "SDK":
        return lambda text: ask(container, text, max_item_count=700)
    return lambda text: command(server, text)[0]


def test_order_by(run, flights):
    delays = sorted(flight["delay"] for flight in flights)
    assert run("SELECT VALUE c.delay FROM c ORDER BY c.delay") == delays
    assert run("SELECT TOP 10 VALUE c.delay FROM c ORDER BY c.delay DESC") == delays[::-1][:10]


def test_order_by_with_a_filter_on_another_path(run, flights):
    dates = sorted(flight["date"] for flight in flights if flight["distance"] > 2500)
    assert run("SELECT VALUE c.date FROM c WHERE c.distance > 2500 ORDER BY c.date") == dates


def test_offset(run, flights):
    expected = sorted((flight["distance"] for flight in flights), reverse=True)[1234:1284]
    text = "SELECT VALUE c.distance FROM c ORDER BY c.distance DESC OFFSET 1234 LIMIT 50"
    assert run(text) == expected
    assert len(set(run("SELECT VALUE c.id FROM c OFFSET 19990 LIMIT 50"))) == 10


def test_distinct(run, flights):
    places = sorted({flight["destination"] for flight in flights})
    text = "SELECT DISTINCT VALUE c.destination FROM c"
    assert sorted(run(text)) == places
    assert run(f"{text} ORDER BY c.destination") == places
    dates = sorted({flight["date"] for flight in flights})
    assert sorted(run("SELECT DISTINCT VALUE c.date FROM c")) == dates


@pytest.mark.parametrize(
    ("name", "function"), [("COUNT", len), ("SUM", sum), ("MIN", min), ("MAX", max), ("AVG", fmean)]
)
def test_aggregates(run, flights, name, function):
    delays = [flight["delay"] for flight in flights if flight["distance"] < 500]
    rows = run(f"SELECT VALUE {name}(c.delay) FROM c WHERE c.distance < 500")
    assert rows == [pytest.approx(function(delays))]


def test_a_scan_that_matches_almost_nothing(run, flights):
    dates = sorted(flight["date"] for flight in flights if flight["delay"] % 400 == 118)
    text = "SELECT VALUE c.date FROM c WHERE (c.delay + 400) % 400 = 118"
    assert sorted(run(text)) == run(f"{text} ORDER BY c.date") == dates


GROUPED = "SELECT c.destination, COUNT(1) AS n FROM c GROUP BY c.destination"


def test_the_sdk_groups_within_a_key(container, flights):
    rows = container.query_items(GROUPED, partition_key="SFO", max_item_count=7)
    expected = Counter(flight["destination"] for flight in flights if flight["origin"] == "SFO")
    assert sorted((row["destination"], row["n"]) for row in rows) == sorted(expected.items())


def test_the_sdk_groups_range_by_range(container, flights):
    totals = Counter()
    for feed_range in container.read_feed_ranges():
        for row in container.query_items(GROUPED, feed_range=feed_range):
            totals[row["destination"]] += row["n"]
    assert totals == Counter(flight["destination"] for flight in flights)


def test_the_sdk_cannot_merge_groups_and_is_told_so(container):
    with pytest.raises(CosmosHttpResponseError, match="does not support GroupBy"):
        ask(container, "SELECT VALUE c.destination FROM c GROUP BY c.destination")


def test_the_command_merges_more_groups_than_a_range_holds_at_once(server, container, flights):
    rows, _ = command(server, "SELECT c.date, COUNT(1) AS n FROM c GROUP BY c.date")
    expected = Counter(flight["date"] for flight in flights)
    assert sorted((row["date"], row["n"]) for row in rows) == sorted(expected.items())


def test_the_command_counts_distinct_values(server, container, flights):
    rows, _ = command(server, "SELECT COUNT(1) AS n FROM (SELECT DISTINCT VALUE c.delay FROM c)")
    assert rows == [{"n": len({flight["delay"] for flight in flights})}]


def test_the_command_shows_its_ranges_and_indexes(server, container, flights):
    text = "SELECT VALUE COUNT(1) FROM c WHERE c.delay > @late"
    rows, summary = command(server, text, "--parameter", "late=60")
    assert rows == [sum(flight["delay"] > 60 for flight in flights)]
    assert "Ranges visited: 5 of 5 (ids: 0, 1, 2, 3, 4)\n" in summary
    assert "Indexes used: /delay/?\n" in summary
    _, summary = command(server, f"{text} AND c.origin = 'SFO'", "--parameter", "late=60")
    assert "Ranges visited: 1 of 5 " in summary


def test_the_command_reports_a_fault(server, container):
    done = server.cli("query", "SELECT c.delay FROM c WHERE x > 1", *WHERE, check=False)
    assert done.returncode == 1 and not done.stdout
    assert "SC2001 at character 29: Identifier 'x' could not be resolved.\n" in done.stderr


@pytest.mark.parametrize(
    ("text", "items_read_max"),
    [
        ("SELECT * FROM c WHERE c.distance = 2586 AND c.delay > 30", 10),
        ("SELECT TOP 10 * FROM c ORDER BY c.delay DESC", 10),
        ("SELECT VALUE COUNT(1) FROM c WHERE c.delay BETWEEN 0 AND 60", 0),
    ],
)
def test_the_index_spares_reading_items(rest, container, text, items_read_max):
    headers = {"x-ms-documentdb-populatequerymetrics": True, "x-ms-end-epk": "FF"}
    page = rest.query(PATH, text, headers=headers).expect(200)
    metrics = dict(m.split("=") for m in page.headers["x-ms-documentdb-query-metrics"].split(";"))
    assert int(metrics["outputDocumentCount"]) == len(page.json["Documents"]) > 0
    assert int(metrics["retrievedDocumentCount"]) <= items_read_max
