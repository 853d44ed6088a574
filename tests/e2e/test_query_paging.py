"""Continuation tokens, what only .NET sends, and the gateway's own fan-out."""

import base64
import json

import pytest

ORDERED = "SELECT VALUE c.n FROM c ORDER BY c.n DESC"
FIRST_RANGE = {"x-ms-documentdb-partitionkeyrangeid": 0}


def fill(rest, items, throughput=None, **definition):
    container = rest.create_container("/pk", throughput, **definition)
    for number, item in enumerate(items):
        item = {"id": str(number), "pk": "east"} | item
        rest.post(f"{container}/docs", item, pk=item["pk"]).expect(201)
    return container


def first_page(rest, container, text, size, **options):
    page = rest.query(container, text, None, {"x-ms-max-item-count": size}, **options).expect(200)
    return page.json["Documents"], {"x-ms-continuation": page.headers["x-ms-continuation"]}


@pytest.fixture(scope="module")
def thirty(rest):
    return fill(rest, [{"n": n} for n in range(1, 31)])


def test_a_token_survives_a_restart(start_server):
    server = start_server("--no-throttle", durable=True)
    container = fill(server.rest, [{"n": n} for n in range(1, 31)])
    rows, token = first_page(server.rest, container, ORDERED, 4, pk="east")
    assert rows == [30, 29, 28, 27]
    server.restart()
    assert server.rest.rows(container, ORDERED, None, token, pk="east") == list(range(26, 0, -1))


def test_the_gateways_token_survives_splits_and_merges(server, rest):
    container = fill(rest, [{"pk": n, "n": n} for n in range(120)], 10000, db="moving")
    text, rows, token = "SELECT VALUE c.n FROM c", [], {}
    for change in ("split", "split", "merge", "merge", "split"):
        page = rest.query(container, text, None, token | {"x-ms-max-item-count": 17}).expect(200)
        rows += page.json["Documents"]
        token = {"x-ms-continuation": page.headers["x-ms-continuation"]}
        server.cli(change, "--db", "moving", "--container", "c")
    assert sorted(rows + rest.rows(container, text, None, token)) == list(range(120))


def test_deleting_the_item_at_a_token_loses_no_other(rest):
    container = fill(rest, [{"n": "x" * 900 + letter} for letter in "abcde"])
    _, token = first_page(rest, container, ORDERED, 2, pk="east")
    assert len(token["x-ms-continuation"]) <= 1024
    rest.delete(f"{container}/docs/2", pk="east").expect(204)
    assert [row[-1] for row in rest.rows(container, ORDERED, None, token, pk="east")][-2:] == [
        *"ba"
    ]


def test_a_damaged_token_is_refused(rest, thirty):
    token = first_page(rest, thirty, ORDERED, 4, pk="east")[1]["x-ms-continuation"]
    raw = base64.b64decode(token)
    flipped = [raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :] for at in range(len(raw))]
    cut = [raw[:size] for size in range(1, len(raw))]
    for damaged in [*map(base64.b64encode, flipped + cut), b"null", b'{"token":1}', b"%%"]:
        headers = {"x-ms-continuation": damaged.decode()}
        reply = rest.query(thirty, ORDERED, None, headers, pk="east").expect(400)
        assert "Invalid Continuation Token" in reply.json["message"]


def test_a_token_is_bound_to_its_container_and_kind_of_query(rest, thirty):
    _, token = first_page(rest, thirty, ORDERED, 4, pk="east")
    rest.query(fill(rest, []), ORDERED, None, token, pk="east").expect(400)
    reply = rest.query(thirty, "SELECT * FROM c", None, token, pk="east").expect(400)
    assert "different query" in reply.json["message"]


@pytest.fixture(scope="module")
def ties(rest):
    return fill(rest, [{}, {"n": 1}, {"n": 2}, {"n": 2}, {"n": 2}, {"n": "a"}])


def resume(rest, container, direction, resume_filter, headers=None):
    body = {"query": f"SELECT VALUE c.id FROM c ORDER BY c.n {direction}"}
    query = {"content-type": "application/query+json", "x-ms-documentdb-isquery": True}
    headers = FIRST_RANGE | query | (headers or {})
    return rest.post(f"{container}/docs", body | {"resumeFilter": resume_filter}, headers)


@pytest.mark.parametrize(
    ("direction", "value", "at_id", "exclude", "expected"),
    [
        ("ASC", 2, None, False, "2345"),
        ("ASC", 2, None, True, "5"),
        ("ASC", 2, "3", False, "345"),
        ("ASC", [], None, True, "12345"),
        ("DESC", 2, None, False, "43210"),
        ("DESC", 2, None, True, "10"),
        ("DESC", 2, "3", False, "3210"),
        ("DESC", [], None, False, "0"),
    ],
)
def test_a_resume_filter_sets_the_start(rest, ties, direction, value, at_id, exclude, expected):
    resume_filter = {"value": [value], "exclude": exclude}
    if at_id:
        resume_filter["rid"] = rest.get(f"{ties}/docs/{at_id}", pk="east").json["_rid"]
    rows, headers = [], {"x-ms-max-item-count": 2}
    while headers.get("x-ms-continuation", True):
        page = resume(rest, ties, direction, resume_filter, headers).expect(200)
        rows += page.json["Documents"]
        headers["x-ms-continuation"] = page.headers["x-ms-continuation"]
    assert "".join(rows) == expected


@pytest.mark.parametrize("bad", [{"value": [1, 2]}, {"value": 1}, {"value": [1], "rid": "no"}])
def test_a_malformed_resume_filter_is_refused(rest, ties, bad):
    assert "resumeFilter" in resume(rest, ties, "ASC", bad).expect(400).json["message"]


def test_the_gateway_hands_back_a_plan_for_what_it_will_not_merge(rest, thirty):
    refusal = rest.query(thirty, ORDERED).expect(400, 1004)
    assert json.loads(refusal.json["additionalErrorInfo"])["queryInfo"]["orderBy"] == ["Descending"]
    pinned = "SELECT VALUE MAX(c.n) FROM c WHERE c.pk = 'east'"
    assert rest.rows(thirty, pinned) == [30]
    refusal = rest.query(thirty, pinned.replace("VALUE ", "")).expect(400, 0)
    assert "Cross partition query only supports" in refusal.json["message"]
    disabled = {"x-ms-documentdb-query-enablecrosspartition": False}
    rest.query(thirty, "SELECT * FROM c", None, disabled).expect(400, 0)


def test_epk_bounds_divide_a_range(rest):
    container = fill(rest, [{"pk": n} for n in range(40)])
    halves = [
        rest.rows(container, "SELECT VALUE c.pk FROM c", None, FIRST_RANGE | bounds)
        for bounds in ({"x-ms-end-epk": "20"}, {"x-ms-start-epk": "20"})
    ]
    assert all(halves) and sorted(halves[0] + halves[1]) == list(range(40))
