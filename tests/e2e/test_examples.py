"""The programs in examples/, run as examples/README.md says."""

import re
import subprocess
import sys

import pytest

from harness import ROOT, environment


def call(folder, *command, env=None, **options):
    done = subprocess.run(
        command, cwd=ROOT / "examples" / folder, env=env, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check(server, endpoint, folder, *command):
    env = environment(COSMOS_ENDPOINT=endpoint, COSMOS_KEY=server.key)
    assert call(folder, *command, env=env) == "u1 91\nu2 78\n"
    assert len(server.rest.rows("/dbs/school/colls/exams")) == 3


@pytest.fixture
def fresh(start_server):
    return start_server()


def test_python(fresh):
    check(fresh, fresh.url, "python", sys.executable, "exams.py")


def test_javascript(fresh):
    check(fresh, fresh.url, "javascript", "node", "exams.js")


@pytest.mark.timeout(400)
def test_go(fresh):
    if int(re.search(r"go1\.(\d+)", call("", "go", "version"))[1]) < 21:
        pytest.skip("the Go SDK needs Go 1.21")
    for _ in range(2):  # The second time, the database is there.
        check(fresh, fresh.url, "go", "go", "run", ".")


@pytest.mark.timeout(400)
def test_java(fresh, tmp_path):
    trust, classpath = tmp_path / "trust.p12", tmp_path / "classpath"
    keytool = ["keytool", "-importcert", "-noprompt", "-keystore", trust, "-storepass", "orrery"]
    call("java", *keytool, input=fresh.cli("cert").stdout)
    call("java", "mvn", "-q", "dependency:build-classpath", f"-Dmdep.outputFile={classpath}")
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", classpath.read_text()]
    java += [f"-Djavax.net.ssl.trustStore={trust}", "-Djavax.net.ssl.trustStorePassword=orrery"]
    check(fresh, fresh.https_url, "java", *java, "Exams.java")
