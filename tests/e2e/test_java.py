"""The Java SDK in gateway mode. Its programs are in tests/java."""

import json
import os
import subprocess
import time
from collections import defaultdict
from threading import Thread

import pytest

from harness import ROOT, wait_until

SOURCES = ROOT / "tests" / "java"
KINDS = ("classic", "latest", "all")
pytestmark = pytest.mark.timeout(600)  # The first run downloads the SDK.


def class_path():
    """Builds the programs, unless they are newer than their sources."""
    folder = ROOT / "build" / "java"
    built, listing = folder / "built", folder / "class-path"
    changed = max(source.stat().st_mtime for source in SOURCES.iterdir())
    if not built.exists() or built.stat().st_mtime < changed:
        goal = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
        subprocess.run(["mvn", "--batch-mode", "--quiet", *goal], cwd=SOURCES, check=True)
        compiler = ["javac", "-proc:none", "-cp", listing.read_text(), "-d", folder]
        subprocess.run([*compiler, *SOURCES.glob("*.java")], check=True)
        built.touch()
    return f"{folder}{os.pathsep}{listing.read_text()}"


@pytest.fixture(scope="module")
def java(tmp_path_factory, server):
    """Starts one of the programs against the server, which it trusts."""
    path, trust = ["-cp", class_path()], tmp_path_factory.mktemp("java") / "trust.p12"
    store = ["-keystore", trust, "-storepass", "public"]
    subprocess.run(
        ["keytool", "-importcert", "-noprompt", "-file", server.ca_file, *store], check=True
    )
    options = [
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        f"-Djavax.net.ssl.trustStore={trust}",
        "-Djavax.net.ssl.trustStorePassword=public",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
    ]
    environment = os.environ | {
        "COSMOS_ENDPOINT": server.https_url,
        "COSMOS_KEY": server.key,
        "COSMOS_DISABLE_IMDS_ACCESS": "true",
    }

    def start(*arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(["java", *path, *options, *arguments], env=environment, **pipes)

    return start


def output_of(program):
    with program:
        try:
            return program.communicate(timeout=120)[0]
        finally:
            program.kill()


def test_items_batches_queries_and_procedures(java, rest):
    rest.create_container("/shop", 18000, db="operations")
    output = output_of(java("Operations", "operations", "c"))
    assert json.loads(output) == {
        "create": 201,
        "create again": 409,
        "patch": 3,
        "patch if": 412,
        "read": 3,
        "failed batch": [424, 409],
        "batch": [201, 201],
        "bulk": 150,
        "order by": [149, 148, 147],
        "read many": 5,
        "delete by key": 200,
        "count": [148],
        "procedure": ["42", "given 21"],
    }


def test_direct_mode_is_told_to_choose_the_gateway(java, rest):
    rest.create_container(db="direct")
    output = output_of(java("Direct", "direct", "c"))
    assert output.startswith("400 ") and "Choose gateway mode" in output, output


def test_change_feed_processors_deliver_everything_in_order_across_a_split(java, rest):
    path = rest.create_container(throughput=12000, db="feeds")
    leases = rest.create_container("/id", db="feeds", name="leases")
    written, delivered, workers = defaultdict(list), defaultdict(list), defaultdict(set)

    def listen(program):
        for line in program.stdout:
            kind, worker, text = line.split(" ", 2)
            item = json.loads(text)
            workers[kind].add(worker)
            # Delivery is at least once: a lease that changes hands may repeat its last page.
            if item["n"] not in delivered[kind, item["pk"]]:
                delivered[kind, item["pk"]].append(item["n"])

    def write_round():
        for key in (f"k{n}" for n in range(24)):
            n = len(written[key])
            rest.post(f"{path}/docs", {"id": str(n), "pk": key, "n": n}, pk=key).expect(201)
            written[key].append(n)

    def caught_up():
        return all(ns[-1] in delivered[k, key] for k in KINDS for key, ns in written.items())

    def all_are_reading():
        """The feed of all versions starts from now, so it may miss the first rounds."""
        write_round()
        time.sleep(0.5)
        return all(delivered["all", key] for key in written)

    def shared_out():
        text = "SELECT VALUE [LEFT(c.id, 3), c.Owner] FROM c WHERE c.Owner != null"
        time.sleep(0.2)
        return len({tuple(row) for row in rest.rows(leases, text)}) == 2 * len(KINDS)

    with java("Processors", "feeds", "c", "leases") as program:
        listener = Thread(target=listen, args=[program])
        listener.start()
        try:
            wait_until(shared_out, 180)
            wait_until(all_are_reading, 60)
            for _ in range(3):
                write_round()
            wait_until(caught_up, 60)
            write_round()
            rest.post(f"/_admin{path}/split").expect(200)
            for _ in range(3):
                write_round()
            wait_until(caught_up, 60)
        finally:
            program.kill()
            listener.join()
    for key, ns in written.items():
        assert delivered["classic", key] == delivered["latest", key] == ns
        assert delivered["all", key] == ns[delivered["all", key][0] :]
    assert workers == {kind: {"first", "second"} for kind in KINDS}
