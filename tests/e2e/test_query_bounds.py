"""A query that asks too much ends in a clear error, and the server goes on serving."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import SANITIZED

DEEP = 20000


@pytest.fixture(scope="module")
def container(rest):
    container = rest.create_container()
    item = {"id": "a", "pk": 1, "list": list(range(1000)), "text": "a" * 5000 + "!"}
    rest.post(f"{container}/docs", item, pk=1).expect(201)
    return container


JOINS = "FROM c JOIN x IN c.list JOIN y IN c.list JOIN z IN c.list"
EXCESSES = {
    "parentheses": (f"SELECT {'(' * DEEP}1{')' * DEEP}", "SC1030"),
    "arrays": (f"SELECT {'[' * DEEP}1{']' * DEEP}", "SC1030"),
    "NOT": (f"SELECT {'NOT ' * DEEP}true", "SC1030"),
    "a sum": (f"SELECT c.pk{' + 1' * DEEP} FROM c", "SC1030"),
    "a path": (f"SELECT c{'.a' * DEEP} FROM c", "SC1030"),
    "subqueries": (f"{'SELECT VALUE (' * DEEP}1{')' * DEEP}", "SC1030"),
    "long text": (f"SELECT '{'x' * 600_000}'", "maximum limit"),
    "a JOIN": (f"SELECT VALUE COUNT(1) {JOINS}", "from one item|on one item"),
    "a value": (f"SELECT VALUE ARRAY(SELECT VALUE c.text {JOINS}) FROM c", "limit of 32 MB"),
    "groups": (
        f"SELECT VALUE COUNT(1) {JOINS} GROUP BY c.text, x, y, z",
        "limit of 256 MB of memory",
    ),
    "a pattern": ("SELECT VALUE RegexMatch(c.text, '^(a+)+$') FROM c", "too much work"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_an_excess_is_refused_while_point_reads_go_on(rest, container, name):
    text, causes = EXCESSES[name]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(rest.query, container, text, pk=1)
        while not running.done():
            rest.get(f"{container}/docs/a", pk=1).expect(200)
    if SANITIZED:  # It is so slow that the limit on time may come first.
        causes += "|on one item"
    message = running.result().expect(400).json["message"]
    assert any(cause in message for cause in causes.split("|")), message


def test_what_lies_just_within_the_limits_runs(rest, container):
    assert rest.rows(container, f"SELECT VALUE {'(' * 200}c.pk{' + 1)' * 200} FROM c") == [201]
    either = " OR ".join(f"c.pk = {n}" for n in range(DEEP))
    assert rest.rows(container, f"SELECT VALUE c.id FROM c WHERE {either}") == ["a"]
    absent = " AND ".join(f"NOT IS_DEFINED(c.p{n})" for n in range(DEEP // 2))
    assert rest.rows(container, f"SELECT VALUE c.id FROM c WHERE {absent}") == ["a"]


def test_a_pattern_that_does_not_compile_is_undefined(rest, container):
    assert rest.rows(container, "SELECT RegexMatch(c.text, '(') AS found FROM c") == [{}]


def test_a_page_ends_at_four_megabytes(rest, container):
    text = "SELECT x, c.text FROM c JOIN x IN c.list"
    headers = {"x-ms-max-item-count": -1}
    page = rest.query(container, text, None, headers).expect(200)
    assert 4 * 2**20 - 6000 < len(page.body) <= 4 * 2**20
    assert [row["x"] for row in rest.rows(container, text, None, headers)] == list(range(1000))
