"""Starts etcd, replica sets under Patroni and Orrery's nodes on loopback, until Ctrl-C.
The data is thrown away at the end."""

import argparse
import os
import signal
import sys
from pathlib import Path
from types import FrameType

from .hosts import temporary_folder
from .local import WRITE_REGION, Cluster, Plan, running_cluster
from .node import EMULATOR_KEY

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def read_plan() -> Plan:
    parser = argparse.ArgumentParser(prog="./dev cluster", description=__doc__)
    add = parser.add_argument
    add("--sets", type=positive, default=2, metavar="N", help="replica sets (default: 2)")
    add("--nodes", type=positive, default=3, metavar="N", help="nodes (default: 3)")
    add("--read-region", metavar="NAME", help="add a region with a node and a standby of each set")
    add("options", nargs="*", metavar="-- OPTION", help="options for every 'orrery serve'")
    chosen = parser.parse_args()
    if chosen.read_region == WRITE_REGION:
        parser.error(f"{WRITE_REGION} is the write region; choose another name")
    binary = Path(os.environ["ORRERY_BINARY"])
    return Plan(binary, chosen.sets, chosen.nodes, chosen.read_region, node_options=chosen.options)


def describe(cluster: Cluster) -> None:
    for node in cluster.nodes:
        print(f"{node.name:8}http://{node.address}  {node.region}, process {node.pid}")
    for member in cluster.members:
        print(f"{member.name:8}{member.address:22}  {member.region}, {member.status().get('role')}")
    endpoint = f"http://{cluster.nodes[0].address}/"
    print(f"\nLogs and settings: {cluster.folder}")
    print(f"For orrery's commands: export ORRERY_ENDPOINT={endpoint}")
    print(f"For one more node: export ORRERY_STORE='{' '.join(cluster.nodes[0].stores)}'")
    print(f"Connection string: AccountEndpoint={endpoint};AccountKey={EMULATOR_KEY};", flush=True)


def leave(_number: int, _frame: FrameType | None) -> None:
    for number in STOP_SIGNALS:  # So that a second Ctrl-C leaves nothing behind.
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)


def main() -> None:
    plan = read_plan()
    for number in STOP_SIGNALS:
        signal.signal(number, leave)
    print("Starting the cluster. Ctrl-C stops it.", file=sys.stderr)
    try:
        with temporary_folder() as folder, running_cluster(folder, plan) as cluster:
            describe(cluster)
            signal.pause()
    except (OSError, RuntimeError) as failure:
        sys.exit(f"cluster: {failure}")


main()
