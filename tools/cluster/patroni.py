"""Replica sets under Patroni and etcd. docs/deploying.md gives the reasons for the settings."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .hosts import Host, Program, get_json, wait_for
from .postgres import INITDB_OPTIONS, PASSWORD, Database, programs, store_url

SYNCHRONOUS_STANDBYS = 2

SET_SETTINGS = {
    "synchronous_mode": True,
    "synchronous_mode_strict": True,
    "synchronous_node_count": SYNCHRONOUS_STANDBYS,
    "maximum_lag_on_failover": 2**62,
    "ttl": 5,
    "loop_wait": 1,
    "retry_timeout": 2,
}
POSTGRES_SETTINGS = {
    "synchronous_commit": "on",
    "wal_log_hints": "on",
    "wal_keep_size": "512MB",
    "wal_sender_timeout": "3s",
    "wal_receiver_timeout": "3s",
    "wal_retrieve_retry_interval": "500ms",
    "hot_standby_feedback": "on",
}


class Etcd(Program):
    def __init__(self, parent: Path, host: Host) -> None:
        super().__init__("etcd", parent, host)
        self.address = f"{host.address}:{host.port()}"
        self.peer_address = f"{host.address}:{host.port()}"

    def launch(self) -> None:
        clients, peers = f"http://{self.address}", f"http://{self.peer_address}"
        options = {
            "data-dir": "data",
            "logger": "zap",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "enable-v2": "true",
        }
        self.spawn(["etcd", *(f"--{name}={value}" for name, value in options.items())])

    def ready(self) -> bool:
        return bool(get_json(self.address, "/health"))


class Member(Database):
    """A Patroni and the PostgreSQL server that it runs."""

    def __init__(self, name: str, parent: Path, host: Host, region: str, may_lead: bool) -> None:
        super().__init__(name, parent, host, region)
        self.api_address, self.may_lead = f"{host.address}:{host.port()}", may_lead

    def configure(self, scope: str, etcd: Etcd, fsync: bool) -> None:
        parameters = POSTGRES_SETTINGS | self.settings | {"fsync": "on" if fsync else "off"}
        # Patroni takes some parameters only from etcd; the region differs from server to server.
        own = {"orrery.region": parameters.pop("orrery.region"), "unix_socket_directories": ""}
        shared = {"use_pg_rewind": True, "use_slots": False, "parameters": parameters}
        initdb = [option.removeprefix("--") for option in INITDB_OPTIONS if "user" not in option]
        configuration = {
            "scope": scope,
            "name": self.name,
            # Over etcd's v3 API, Patroni 3.0.2 lets a paused primary depose its successor.
            "etcd": {"hosts": [etcd.address]},
            "restapi": {
                "listen": self.api_address,
                "connect_address": self.api_address,
                "authentication": {"username": "patroni", "password": PASSWORD},
            },
            "bootstrap": {"dcs": SET_SETTINGS | {"postgresql": shared}, "initdb": initdb},
            "postgresql": {
                "listen": self.address,
                "connect_address": self.address,
                "bin_dir": str(programs()),
                "data_dir": str(self.data),
                "pgpass": str(self.folder / "pgpass"),
                "authentication": {
                    "superuser": {"username": "postgres", "password": PASSWORD},
                    "replication": {"username": "replicator", "password": PASSWORD},
                },
                "pg_hba": [f"host {what} all all scram-sha-256" for what in ("all", "replication")],
                "parameters": own,
                "basebackup": [{"checkpoint": "fast"}, *([] if fsync else ["no-sync"])],
                "remove_data_directory_on_rewind_failure": True,
            },
            "tags": {"nofailover": not self.may_lead, "nosync": not self.may_lead},
            "watchdog": {"mode": "off"},
        }
        (self.folder / "patroni.yml").write_text(json.dumps(configuration, indent=2))

    def launch(self) -> None:
        # Patroni detaches the server, and when it stops it, waits until someone has collected it.
        self.spawn(["tini", "-s", "--", "patroni", self.folder / "patroni.yml"])

    def status(self) -> dict[str, Any]:
        return get_json(self.api_address, "/patroni") or {}


class ReplicaSet:
    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members
        self.url = store_url(members, "orrery", user="orrery")

    def create_database(self) -> None:
        primary = self.primary()
        primary.sql(f"CREATE USER orrery PASSWORD '{PASSWORD}'")
        primary.sql("CREATE DATABASE orrery OWNER orrery")

    def primary(self) -> Member:
        def holder() -> Member | None:
            return next((m for m in self.members if get_json(m.api_address, "/primary")), None)

        primary = wait_for("a primary", holder)
        assert primary
        return primary

    def successors(self) -> list[Member]:
        """The standbys that Patroni may promote: those known to have every acknowledged write."""
        return [m for m in self.members if get_json(m.api_address, "/synchronous")]

    def is_whole(self) -> bool:
        """Every standby follows the primary, and commits wait for the full quorum."""
        statuses = [member.status() for member in self.members]
        streams = [stream for status in statuses for stream in status.get("replication", [])]
        return (
            sum(stream["state"] == "streaming" for stream in streams) == len(self.members) - 1
            and sum(stream["sync_state"] == "sync" for stream in streams) == SYNCHRONOUS_STANDBYS
            and len(self.successors()) == SYNCHRONOUS_STANDBYS
        )

    def wait_until_whole(self) -> None:
        self.members[0].wait_until("in a whole replica set", self.is_whole, interval_s=0.4)
