"""PostgreSQL with jsonb and a GIN index, under pgbench with prepared statements."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from items import CATEGORIES, KEYS, SLOTS, TEMPLATE
from peer import CONNECTIONS, Peer, Run, timed

from harness import ROOT

SETTINGS = ["shared_buffers=2GB", "max_wal_size=8GB", "unix_socket_directories=", "jit=off"]


class Postgres(Peer):
    name = "PostgreSQL"

    def start(self) -> None:
        self.programs = ROOT / "build/bench/postgresql/bin"
        self.connection = f"host=127.0.0.1 port={self.port} user=postgres"
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            shutil.chown(self.folder, user)
        initdb = [self.programs / "initdb", "-U", "postgres", "--locale=C", "data"]
        subprocess.run(initdb, cwd=self.folder, user=user, check=True, capture_output=True)
        command = [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port]
        command += [f"--{setting}" for setting in SETTINGS]
        self.launch(command, lambda: self.sql("SELECT 1"), user=user)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def sql(self, text: str) -> str:
        command = [self.programs / "psql", self.connection, "-Atc", text]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def create(self, table: object) -> None:
        self.sql(
            f"CREATE TABLE t{table} (pk int, id text, body jsonb, PRIMARY KEY (pk, id));"
            f"CREATE INDEX ON t{table} USING gin (body jsonb_path_ops)"
        )

    def load(self, table: int, file: Path) -> Run:
        self.create(table)
        rows = self.folder / "rows"
        with file.open() as source, rows.open("w") as target:
            target.writelines(f"{n % KEYS}\t{n}\t{line}" for n, line in enumerate(source))
        loading = timed(table, lambda: self.sql(f"\\copy t{table} FROM '{rows}'"))
        self.sql(f"VACUUM ANALYZE t{table}")
        return loading

    def count(self, table: object) -> int:
        return int(self.sql(f"SELECT count(*) FROM t{table}"))

    def pgbench(self, seconds: int, script: str, *options: str) -> Run:
        (self.folder / "script").write_text(script)
        command = [
            self.programs / "pgbench",
            "-n",
            "-Mprepared",
            f"-c{CONNECTIONS}",
            f"-T{seconds}",
        ]
        command += ["-fscript", "-l", "--sampling-rate=0.1", *options, self.connection]
        done = subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True)
        count, rate = re.findall(r"(?:actually processed:|tps =) ([\d.]+)", done.stdout)
        (log,) = self.folder.glob("pgbench_log.*")
        times_us = sorted(int(line.split()[2]) for line in log.read_text().splitlines())
        log.unlink()
        return Run(int(count), int(count) / float(rate), times_us[len(times_us) * 99 // 100] / 1e3)

    def lookup(self, table: int, seconds: int, condition: str) -> Run:
        """With \\gset, anything but one row is an error."""
        factor, modulus = SLOTS[2]
        return self.pgbench(
            seconds,
            f"\\set n random(0, {table - 1})\n\\set pk :n % {KEYS}\n"
            f"\\set order :n * {factor} % {modulus}\n"
            f"SELECT body FROM t{table} WHERE pk = :pk AND {condition} \\gset\n",
        )

    def read(self, table: int, seconds: int) -> Run:
        return self.lookup(table, seconds, "id = :n")

    def select(self, table: int, seconds: int) -> Run:
        return self.lookup(
            table, seconds, "body @> jsonb_build_object('order', CAST(:order AS int))"
        )

    def insert(self, table: str, seconds: int, first: int) -> Run:
        values = ", ".join(f"n * {factor} % {modulus}" for factor, modulus in SLOTS)
        template = TEMPLATE.replace(":", ": ")  # Or pgbench would see variables in it.
        return self.pgbench(
            seconds,
            f"\\set turn :turn + 1\n\\set n {first} + :turn * {CONNECTIONS} + :client_id\n"
            f"INSERT INTO t{table} SELECT n % {KEYS}, n, format('{template}', {values}, 0)::jsonb "
            "FROM CAST(:n AS bigint) AS n\n",
            "-Dturn=0",
        )

    def group(self, table: int) -> Run:
        def work() -> None:
            sql = f"SELECT count(*), body->>'category', sum((body->'n1')::float8) FROM t{table}"
            counts = [int(row.split("|")[0]) for row in self.sql(f"{sql} GROUP BY 2").splitlines()]
            assert (len(counts), sum(counts)) == (CATEGORIES, table)

        return timed(table, work)
