"""PostgreSQL with jsonb and a GIN index, under pgbench with prepared statements."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from items import KEYS, ORDER, PROSE, SLOTS, TEMPLATE, TEXT_OFFSET, TEXT_SIZE
from peer import CONNECTIONS, WRITE_SHARE, Peer, Run, check_groups, timed

from harness import ROOT

SETTINGS = ["shared_buffers=2GB", "max_wal_size=8GB", "unix_socket_directories=", "jit=off"]


def pick(table: int) -> str:
    """The start of a pgbench script, which chooses an item."""
    return (
        f"\\set n random(0, {table - 1})\n\\set pk :n % {KEYS}\n"
        f"\\set order :n * {ORDER[0]} % {ORDER[1]}\n"
    )


def lookup(table: int, condition: str = "id = :n") -> str:
    """With \\gset, anything but one row is an error."""
    return pick(table) + f"SELECT body FROM t{table} WHERE pk = :pk AND {condition} \\gset\n"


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
        rows.unlink()
        self.sql(f"VACUUM ANALYZE t{table}")
        return loading

    def count(self, table: object) -> int:
        return int(self.sql(f"SELECT count(*) FROM t{table}"))

    def pgbench(self, seconds: int, scripts: dict[str, float], *options: str) -> Run:
        """Each script has its share of the turns."""
        command = [self.programs / "pgbench", "-n", "-Mprepared", f"-c{CONNECTIONS}"]
        for place, (script, share) in enumerate(scripts.items()):
            (self.folder / f"script{place}").write_text(script + "\n")
            command.append(f"-fscript{place}@{round(share * 100)}")
        command += [f"-T{seconds}", "-l", "--sampling-rate=0.1", *options, self.connection]
        done = subprocess.run(command, cwd=self.folder, check=False, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        count, rate = re.findall(r"\n(?:number of .* processed:|tps =) ([\d.]+)", done.stdout)
        (log,) = self.folder.glob("pgbench_log.*")
        times_us = sorted(int(line.split()[2]) for line in log.read_text().splitlines())
        log.unlink()
        return Run(int(count), int(count) / float(rate), times_us[len(times_us) * 99 // 100] / 1e3)

    def read(self, table: int, seconds: int) -> Run:
        return self.pgbench(seconds, {lookup(table): 1})

    def select(self, table: int, seconds: int) -> Run:
        condition = "body @> jsonb_build_object('order', CAST(:order AS int))"
        return self.pgbench(seconds, {lookup(table, condition): 1})

    def mix(self, table: int, seconds: int, rate: float = 0) -> Run:
        update = (
            f"{pick(table)}\\set visits random(1, 1000000000)\nUPDATE t{table} SET body = "
            "jsonb_set(body, '{visits}', to_jsonb(CAST(:visits AS int))) WHERE pk = :pk AND id = :n"
        )
        scripts = {lookup(table): 1 - WRITE_SHARE, update: WRITE_SHARE}
        return self.pgbench(seconds, scripts, *([f"--rate={rate}"] if rate else []))

    def insert(self, table: str, seconds: int, first: int) -> Run:
        values = ", ".join(f"n * {factor} % {modulus}" for factor, modulus in SLOTS)
        offset = f"CAST(n * {TEXT_OFFSET[0]} % {TEXT_OFFSET[1]} AS int)"
        values += f", substr('{PROSE}', {offset} + 1, {TEXT_SIZE}), 0"
        template = TEMPLATE.replace(":", ": ")  # Or pgbench would see variables in it.
        script = (
            f"\\set turn :turn + 1\n\\set n {first} + :turn * {CONNECTIONS} + :client_id\n"
            f"INSERT INTO t{table} SELECT n % {KEYS}, n, format('{template}', {values})::jsonb "
            "FROM CAST(:n AS bigint) AS n\n"
        )
        return self.pgbench(seconds, {script: 1}, "-Dturn=0")

    def group(self, table: int) -> Run:
        sql = f"SELECT count(*), sum((body->'n1')::float8) FROM t{table} GROUP BY body->>'category'"
        lines: list[str] = []
        scan = timed(table, lambda: lines.extend(self.sql(sql).splitlines()))
        check_groups(table, [(int(n), float(total)) for n, total in (x.split("|") for x in lines)])
        return scan
