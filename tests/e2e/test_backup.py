"""backup, restore and serve --seed."""

import gzip
import json
import random
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest

from cluster.postgres import throwaway_postgres
from harness import Rest, Server, run, wait_until
from nodes import Node

KEY = "c2VydmVyIGtleSBvZiB0aGUgc2VlZCB0ZXN0cw=="


def by_id(rows):
    return {row["id"]: row for row in rows}


@pytest.fixture(scope="module")
def saved(start_module_server, tmp_path_factory):
    """A server whose data takes several pages, its container, and its backup."""
    server = start_module_server("--no-throttle", durable=True)
    container = server.rest.create_container(throughput=20000, db="shop", defaultTtl=-1)
    noise = random.Random(1)
    for n in range(60):
        item = {"id": str(n), "pk": n % 7, "n": n, "pad": noise.randbytes(30000).hex()}
        server.rest.post(f"{container}/docs", item, pk=n % 7).expect(201)
    server.rest.post(f"{container}/sprocs", {"id": "p", "body": "function () {}"})
    server.rest.post("/dbs/shop/users", {"id": "kim"}).expect(201)
    server.cli("split", "--db", "shop", "--container", "c")
    file = tmp_path_factory.mktemp("backup") / "shop.orrery"
    server.cli("backup", file)
    return server, container, file


def assert_same(copy, original, container, new_id="new"):
    assert by_id(copy.rest.rows(container)) == by_id(original.rest.rows(container))
    feeds = [f"{container}/{feed}" for feed in ("pkranges", "sprocs")]
    for path in ["/dbs", "/offers", "/dbs/shop/users", container, *feeds]:
        assert copy.rest.get(path).expect(200).json == original.rest.get(path).json
    query = "SELECT VALUE c.n FROM c WHERE c.n > 56"
    assert sorted(copy.rest.rows(container, query)) == [57, 58, 59]
    copy.rest.post(f"{container}/docs", {"id": new_id, "pk": 1}, pk=1).expect(201)


def test_a_restored_server_has_everything(saved, tmp_path):
    server, container, file = saved
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "is whole" in run("restore", file, "--check", cwd=tmp_path).stdout
    assert not list(tmp_path.iterdir())
    copy = Server(tmp_path, durable=True)
    run("restore", file, "--data", copy.data)
    try:
        assert_same(copy.start(), server, container)
    finally:
        copy.stop()


def test_a_backup_seeds_a_server_in_memory(saved, start_server):
    server, container, file = saved
    assert_same(start_server("--seed", file), server, container)


@pytest.fixture(scope="module")
def postgres():
    with throwaway_postgres() as server:
        yield server


@pytest.fixture
def stores(postgres):
    """Two empty replica sets."""
    return [postgres.url(postgres.create_database()) for _ in range(2)]


@pytest.fixture
def start_node(tmp_path_factory):
    with ExitStack() as stack:

        def start(stores):
            node = Node(tmp_path_factory.mktemp("node"), stores, "--no-throttle")
            stack.callback(node.stop)
            return node.start()

        yield start


def restore_into(stores, file, *options):
    return run("restore", file, *(f"--store={url}" for url in stores), *options, check=False)


def is_spread(node, container, *places):
    partitions = node.rest.get(f"/_admin{container}/partitions").expect(200).json["partitions"]
    return all(len({each.get(place) for each in partitions} - {None}) == 2 for place in places)


def test_a_backup_goes_into_a_cluster_and_back(saved, stores, start_node, start_server, tmp_path):
    server, container, file = saved
    assert restore_into(stores, file).returncode == 0
    nodes = [start_node(stores) for _ in range(2)]
    wait_until(lambda: is_spread(nodes[0], container, "set", "owner"))
    assert_same(nodes[1], server, container)
    for n in range(7):  # Into both ranges, whichever has the highest number.
        nodes[0].rest.post(f"{container}/docs", {"id": f"more{n}", "pk": n}, pk=n).expect(201)
    assert len(set(nodes[0].rest.rows(container, "SELECT VALUE c._rid FROM c"))) == 68
    nodes[0].cli("backup", tmp_path / "again")
    assert_same(start_server("--seed", tmp_path / "again"), nodes[0], container, "newer")


def test_a_node_that_lacks_a_set_strands_nothing(stores, start_node, tmp_path):
    """It could not have started so, but the set came into use while it was paused."""
    lacking, whole = start_node(stores[:1]), start_node(stores)
    container = whole.rest.create_container(throughput=24000)
    for n in range(40):
        whole.rest.post(f"{container}/docs", {"id": str(n), "pk": n}, pk=n).expect(201)
    lacking.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: len(whole.rest.get("/_admin/cluster").json["nodes"]) == 1)
        wait_until(lambda: is_spread(whole, container, "set"))
        whole.process.send_signal(signal.SIGSTOP)  # Or it would empty the set at once.
        lacking.process.send_signal(signal.SIGCONT)
        assert "was not given" in lacking.cli("backup", tmp_path / "b", check=False).stderr
    finally:
        for node in (lacking, whole):
            node.process.send_signal(signal.SIGCONT)
    wait_until(lambda: not is_spread(whole, container, "set"))
    wait_until(lambda: is_spread(whole, container, "owner"))
    assert len(lacking.rest.rows(container)) == 40


def test_restore_never_overwrites_a_cluster(saved, stores, start_node, tmp_path):
    file = saved[2]
    (tmp_path / "bad").write_bytes(file.read_bytes()[:-1])
    assert "cut short" in restore_into(stores, tmp_path / "bad").stderr
    assert "not both" in restore_into(stores, file, "--data", tmp_path / "data").stderr
    assert "the same" in restore_into([*stores, stores[1]], file).stderr
    node = start_node(stores)
    node.rest.post("/dbs", {"id": "mine"}).expect(201)
    assert "already holds" in restore_into(stores, file).stderr
    assert list(by_id(node.restart().rest.get("/dbs").json["Databases"])) == ["mine"]


@pytest.mark.embedded("each replica set has an instant of its own")
def test_a_backup_is_of_one_instant(start_server, tmp_path):
    """One writer counts upward across two containers, so any instant holds 0..n with no gap."""
    server = start_server("--no-throttle")
    containers = [server.rest.create_container(throughput=30000) for _ in range(2)]
    written, stop = [], Event()

    def write():
        while not stop.is_set():
            n = len(written)
            item = {"id": str(n), "pk": n, "pad": "x" * 40000}
            server.rest.post(f"{containers[n % 2]}/docs", item, pk=n).expect(201)
            written.append(n)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            wait_until(lambda: len(written) > 150 or writer.done())
            before = len(written)
            server.cli("backup", tmp_path / "b")
        finally:
            stop.set()
        writer.result()
    copy = start_server("--no-throttle", "--seed", tmp_path / "b")
    found = [n for each in containers for n in copy.rest.rows(each, "SELECT VALUE c.pk FROM c")]
    assert sorted(found) == list(range(len(found))) and len(found) >= before


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def unpacked(change):
    return lambda data: gzip.compress(change(gzip.decompress(data)), 1)


SPOILED = {
    "half": (lambda data: data[: len(data) // 2], "cut short"),
    "last byte gone": (lambda data: data[:-1], "cut short"),
    "checksum gone": (lambda data: data[:-8], "cut short"),
    "last page gone": (unpacked(lambda data: data[:-8]), "cut short"),
    "a bit of the data": (lambda data: flipped(data, len(data) // 2), "damaged"),
    "a bit of the checksum": (lambda data: flipped(data, len(data) - 6), "damaged"),
    "twice over": (lambda data: data + data, "damaged"),
    "empty": (lambda data: b"", "not a file that"),
    "unpacked": (gzip.decompress, "not a file that"),
    "a later format": (unpacked(lambda data: b"orrery backup 9" + data[14:]), "format version 9"),
}


@pytest.mark.parametrize("how", SPOILED)
def test_a_spoiled_backup_is_refused_before_anything_changes(saved, tmp_path, how):
    spoil, message = SPOILED[how]
    (tmp_path / "bad").write_bytes(spoil(saved[2].read_bytes()))
    done = run("restore", tmp_path / "bad", "--data", tmp_path / "data", check=False)
    assert done.returncode == 1 and message in done.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.embedded("it needs a data directory")
def test_restore_never_overwrites(saved, start_server):
    server = start_server(durable=True)
    server.rest.post("/dbs", {"id": "mine"}).expect(201)
    assert "in use" in run("restore", saved[2], "--data", server.data, check=False).stderr
    server.stop()
    assert "holds data" in run("restore", saved[2], "--data", server.data, check=False).stderr
    assert list(by_id(server.start().rest.get("/dbs").json["Databases"])) == ["mine"]


def test_backup_replaces_only_a_backup(server, tmp_path):
    file = tmp_path / "file"
    for _ in range(5):  # More than may be in progress, so each one is ended.
        server.cli("backup", file)
    file.write_text("my notes")
    assert "not a backup" in server.cli("backup", file, check=False).stderr
    assert file.read_text() == "my notes" and list(tmp_path.iterdir()) == [file]
    assert "Cannot write" in server.cli("backup", tmp_path / "no" / "file", check=False).stderr


def test_backups_need_a_read_write_key_and_are_bounded(start_server):
    server = start_server()
    reader = Rest(server, server.rest.get("/_admin/keys").json["primaryReadonlyMasterKey"])
    assert reader.post("/_admin/backups").status in (401, 403)
    ids = [server.rest.post("/_admin/backups").expect(201).json["id"] for _ in range(4)]
    server.rest.post("/_admin/backups").expect(409)
    server.rest.delete(f"/_admin/backups/{ids[0]}").expect(204)
    for ended in (ids[0], 0):
        server.rest.post(f"/_admin/backups/{ended}").expect(404)


@pytest.fixture
def seed(tmp_path):
    rows = "".join(f"{n},{n % 5},{n}\n" for n in range(2000))
    (tmp_path / "orders.csv").write_text(f"id,shop,code\n{rows}")
    (tmp_path / "shops.json").write_text('[{"id": "east"}]')
    orders = {"partition-key": "/shop", "throughput": 400, "text": ["code"]}
    entries = [
        {"file": "orders.csv", "db": "shop", "container": "orders"} | orders,
        {"file": str(tmp_path / "shops.json"), "db": "shop", "container": "shops"},
    ]
    (tmp_path / "seed.json").write_text(json.dumps(entries), encoding="utf-8-sig")
    return tmp_path / "seed.json"


@pytest.mark.parametrize("durable", [False, True])
def test_a_list_of_imports_is_loaded_before_the_first_request(start_server, seed, durable):
    server = start_server("--seed", seed, durable=durable, env={"ORRERY_ACCOUNT_KEY": KEY})
    rest = Rest(server, KEY)
    assert rest.get("/dbs/shop/colls/orders/docs/1999", pk=4).expect(200).json["code"] == "1999"
    rest.delete("/dbs/shop/colls/shops/docs/east", pk="east").expect(204)
    server.restart()
    rest.get("/dbs/shop/colls/shops/docs/east", pk="east").expect(404 if durable else 200)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"file": "absent.csv", "db": "a", "container": "b"}, "absent.csv"),
        ({"file": "shops.json", "db": "a", "container": "b", "colour": 1}, "--colour"),
        ({"file": "shops.json", "db": "a"}, "--container"),
        ("shops.json", 'no "file"'),
    ],
)
def test_a_bad_seed_leaves_no_data(seed, tmp_path, entry, message):
    good = json.loads(seed.read_text("utf-8-sig"))[1]
    seed.write_text(json.dumps([good, entry]))
    done = run("serve", "--port", 0, "--data", tmp_path / "data", "--seed", seed, check=False)
    assert done.returncode == 1 and "Entry 2" in done.stderr and message in done.stderr
    assert not list((tmp_path / "data").iterdir())
