"""The Debian package, unpacked."""

import gzip
import subprocess

import pytest

from harness import BINARY, SANITIZED, run


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_the_package_holds_the_program_its_manual_and_its_unit(tmp_path):
    if SANITIZED or not (BINARY.parent / "CPackConfig.cmake").exists():
        pytest.skip("only a plain build folder is packaged")
    output("cpack", "-G", "DEB", "-B", tmp_path, cwd=BINARY.parent)
    (package,) = tmp_path.glob("*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libuv1" in depends and "libjemalloc2" in depends
    output("dpkg-deb", "--extract", package, tmp_path)
    usr = tmp_path / "usr"

    assert output(usr / "bin/orrery", "--version") == run("--version").stdout
    manual = gzip.decompress((usr / "share/man/man1/orrery.1.gz").read_bytes()).decode()
    assert ".SS restore\n" in manual and r"\-\-account\-key" in manual
    unit = (usr / "lib/systemd/system/orrery.service").read_text()
    assert "ExecStart=/usr/bin/orrery serve\n" in unit
