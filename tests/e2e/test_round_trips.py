"""How many statements a node that has just started sends to PostgreSQL to read rows."""

import json
import re

import pytest

from cluster.postgres import throwaway_postgres
from follower import ALL, LATEST, now
from harness import SANITIZED
from nodes import Node

ITEMS = 1000
ONLY_RANGE = {"x-ms-documentdb-partitionkeyrangeid": 0}
ROW_READ = re.compile(r"execute \w: .*orrery\.(latest|span)\(")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with throwaway_postgres() as postgres:
        database = postgres.create_database()
        for setting in ("log_statement = 'all'", "log_parameter_max_length = 0"):
            postgres.sql(f"ALTER DATABASE {database} SET {setting}")
        node = Node(tmp_path_factory.mktemp("node"), [postgres.url(database)], "--no-throttle")
        try:
            container = node.start().rest.create_container(db="db")
            items = [{"id": str(n), "pk": n % 2 * n, "n": n * 7 % ITEMS} for n in range(ITEMS)]
            (node.folder / "items.json").write_text(json.dumps(items))
            node.cli("import", node.folder / "items.json", "--db", "db", "--container", "c")
            yield postgres, node, container
        finally:
            node.stop()


def point_reads(rest, container):
    for _ in range(50):
        rest.get(f"{container}/docs/7", pk=7).expect(200)


def query(text):
    def work(rest, container):
        assert len(rest.rows(container, text, headers=ONLY_RANGE)) == 100

    return work


def change_feed(rest, container):
    assert rest.get(f"{container}/docs", LATEST).expect(200).json["_count"] == 100


def batch(rest, container):
    items = [{"id": str(2 * n), "pk": 0, "n": 14 * n % ITEMS} for n in range(100)]
    operations = [{"operationType": "Upsert", "resourceBody": item} for item in items]
    headers = {"x-ms-cosmos-is-batch-request": True, "x-ms-cosmos-batch-atomic": True}
    rest.post(f"{container}/docs", operations, headers, pk=0).expect(200)


def all_versions(rest, container):
    start = now(rest, container, ALL)
    batch(rest, container)
    assert rest.get(f"{container}/docs", start).expect(200).json["_count"] == 100


def split(rest, container):
    rest.post(f"/_admin{container}/split").expect(200)


# Each limit leaves room for pages of the index, and for background work.
WORK = {
    "one item, 50 times": (point_reads, 10),
    "100 items by the index": (query("SELECT * FROM c WHERE c.n < 100"), 15),
    "100 items in order": (query("SELECT TOP 100 * FROM c ORDER BY c.n DESC"), 15),
    "100 changes": (change_feed, 15),
    "100 upserts": (batch, 15),
    "100 upserts and their versions": (all_versions, 20),
    "a split of 1,000 items": (split, 80),
}


@pytest.mark.parametrize("name", WORK)
def test_rows_are_read_in_few_statements(filled, name):
    postgres, node, container = filled
    work, limit = WORK[name]
    node.restart().rest.get(f"{container}/docs/absent", pk=0).expect(404)
    before = len(ROW_READ.findall(postgres.log))
    work(node.rest, container)
    statements = len(ROW_READ.findall(postgres.log)) - before
    assert statements > 0
    assert statements <= limit or SANITIZED  # Background work grows with the time taken.
