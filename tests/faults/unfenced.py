"""A build without the lease checks, on which the fault run has to fail."""

import os
import subprocess
from pathlib import Path

from harness import ROOT

# (file, text, replacement)
REMOVALS = [
    (  # Inside every commit.
        "src/store/postgres/schema.sql",
        "where storage_id = storage and claim = claimed and version = base and state = 'live';",
        "where storage_id = storage;",
    ),
    (  # Inside every read of the store.
        "src/store/postgres/schema.sql",
        "and claim = claimed and at between",
        "and at between",
    ),
    (  # At the start of every request.
        "src/engine/cluster/membership.c",
        "cluster->self && now_us(engine) < cluster->lease_until_us",
        "cluster != NULL",
    ),
]


def unfenced_sources() -> dict[str, bytes]:
    names = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.check_output(names, cwd=ROOT, text=True)
    files = {name: (ROOT / name).read_bytes() for name in listing.split("\0") if name}
    for name, text, replacement in REMOVALS:
        if files[name].count(text.encode()) != 1:
            raise LookupError(f"{name} must have this once, or {__file__} must change: {text}")
        files[name] = files[name].replace(text.encode(), replacement.encode())
    return files


def build_unfenced(folder: Path) -> Path:
    for name, content in unfenced_sources().items():
        copy = folder / name
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    build = folder / "build"
    options = ["-GNinja", "-DORRERY_EXPLORER=OFF", "-DCMAKE_BUILD_TYPE=Debug"]
    options += ["-DCMAKE_C_FLAGS_DEBUG=-O0", "-DCMAKE_CXX_FLAGS_DEBUG=-O1"]
    for command in (
        ["-S", folder, "-B", build, *options],
        ["--build", build, "--target", "orrery", "--parallel", str(os.cpu_count())],
    ):
        subprocess.run(["cmake", *command], check=True, stdout=subprocess.DEVNULL)
    return build / "orrery"
