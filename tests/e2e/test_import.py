"""import, export and partitions, on real and on awkward files."""

import csv
import json

import pytest

from harness import dataset, unique


@pytest.fixture
def where():
    return ["--db", unique("db"), "--container", "c"]


def exported(server, where):
    return [json.loads(line) for line in server.cli("export", *where).stdout.splitlines()]


def test_zip_codes_spread_by_state_and_come_back_whole(start_server, where):
    server = start_server("--no-throttle", durable=True)
    file = dataset("zipcodes.csv")
    server.cli("import", file, *where, "--partition-key", "/state", "--throughput", 30000)
    report = json.loads(server.cli("partitions", *where, "--json").stdout)
    assert (report["items"], report["logicalPartitions"]) == (42049, 59)
    assert [p["items"] for p in report["partitions"]] == [9250, 6860, 7652, 10788, 7499]
    assert '["CA"]' in server.cli("partitions", *where).stdout

    with server.restart().client() as sdk, open(file, newline="") as source:
        zips = sdk.get_database_client(where[1]).get_container_client("c")
        items = {item["zip_code"]: item for item in zips.read_all_items(max_item_count=5000)}
        rows = list(csv.DictReader(source))
    assert len(items) == len(rows) == 42049
    for row in rows:
        row |= {name: float(row[name]) for name in ("latitude", "longitude")}
        assert row.items() <= items[row["zip_code"]].items()


PEOPLE = [{"id": "1", "zip": "00501", "age": 41.5}, {"id": "2", "zip": "10001", "age": 7}]
FILES = {
    "array.json": json.dumps(PEOPLE, indent=2),
    "lines.jsonl": "\n".join(map(json.dumps, PEOPLE)) + "\n\n",
    "plain.csv": "id,zip,age\n1,00501,41.5\n2,10001,7\n",
    "excel.csv": "\ufeffid;zip;age\r\n1;00501;41,5\r\n;;\r\n2;10001;7\r\n",
    "titled.tsv": "People of 2026\n\nid\tzip\tage\n1\t00501\t41.5\n2\t10001\t7\n",
}


@pytest.mark.parametrize("name", FILES)
def test_each_way_of_saving_gives_the_same_items(server, where, tmp_path, name):
    (tmp_path / name).write_text(FILES[name], newline="")
    server.cli("import", tmp_path / name, *where, "--partition-key", "/zip")
    assert sorted(exported(server, where), key=lambda item: item["id"]) == PEOPLE


def test_a_blank_cell_leaves_its_column_numbers(server, where):
    server.cli("import", "-", *where, input='id,n,note\n1,2," "\n2," ",x\n3,\t,y\n')
    assert sorted(exported(server, where), key=lambda item: item["id"]) == [
        {"id": "1", "n": 2, "note": " "},
        {"id": "2", "note": "x"},
        {"id": "3", "note": "y"},
    ]


def test_a_missing_value_in_the_first_row_is_not_taken_for_units(server, where):
    units = server.cli("import", "-", *where, input="id,mass\n,kg\n2,5\n3,6\n", check=False)
    assert units.returncode and "'kg'" in units.stderr and "--skip-line 2" in units.stderr
    missing = server.cli("import", "-", *where, input="id,mass\n1,n/a\n2,5\n3,6\n")
    assert "'n/a'" in missing.stderr and "--null" in missing.stderr
    assert len(exported(server, where)) == 3


def test_rows_wrapped_in_one_object_are_pointed_out(server, where):
    done = server.cli("import", "-", *where, input=json.dumps({"Documents": PEOPLE}))
    assert "is one record" in done.stderr and "'Documents'" in done.stderr


def test_a_synthetic_key_is_built_and_missing_ids_are_made(server, where):
    server.cli("import", "-", *where, "--partition-key", "/a+/b", input='{"a":"x","b":2}\n' * 2)
    items = exported(server, where)
    assert len({item["id"] for item in items}) == 2
    report = json.loads(server.cli("partitions", *where, "--json").stdout)
    (path,) = report["partitionKey"]["paths"]
    assert [item[path[1:]] for item in items] == ["x-2", "x-2"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("broken.jsonl", '{"id":"1"}\n{"id":"2"}\n{"id":\n'),
        ("slash.jsonl", '{"id":"1"}\n{"id":"2"}\n{"id":"a/b"}\n'),
        ("wide.csv", "id,n\n1,2\n3,4,5\n4,5\n6,7\n"),
    ],
)
def test_a_bad_record_is_named_by_its_line_and_nothing_is_stored(
    server, where, tmp_path, name, text
):
    (tmp_path / name).write_text(text)
    done = server.cli("import", tmp_path / name, *where, check=False)
    assert done.returncode and "line 3" in done.stderr.lower()
    server.rest.get(f"/dbs/{where[1]}").expect(404)


def test_import_waits_out_throttling_and_says_so(start_server, where):
    server = start_server()
    lines = "".join(json.dumps({"id": str(n)}) + "\n" for n in range(300))
    done = server.cli("import", "-", *where, "--throughput", 400, input=lines)
    assert "throughput is what holds this import back" in done.stderr
    assert len(exported(server, where)) == 300
