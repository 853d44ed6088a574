"""The time and memory that `orrery advise` takes on a large file, with every key that it proposes.

Exits with 1 past 60 s or 500 MB.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

from harness import BINARY  # noqa: E402

SECONDS_MAX, MEGABYTES_MAX = 60, 500
WORKLOAD = [
    {"query": "SELECT * FROM c WHERE c.customerId = @customer", "perSecond": 500},
    {"write": True, "perSecond": 200},
]


def write_orders(path: Path, count: int) -> int:
    """Returns how many customers they have."""
    rng, customers = random.Random(1), set()
    with path.open("w") as file:
        for n in range(count):
            customer = int(rng.random() ** 3 * count / 10)
            customers.add(customer)
            file.write(
                f'{{"id":"o{n}","customerId":"c{customer}","country":"k{customer % 40}",'
                f'"time":{1700000000 + 3 * n},"total":{n % 500}.5}}\n'
            )
    return len(customers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000_000)
    count = parser.parse_args().items
    with tempfile.TemporaryDirectory() as folder:
        orders, workload = Path(folder, "orders.jsonl"), Path(folder, "workload.jsonl")
        customers = write_orders(orders, count)
        workload.write_text("\n".join(map(json.dumps, WORKLOAD)))
        started = time.monotonic()
        command = [BINARY, "advise", orders, "--workload", workload, "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            keys = {key["key"]: key for key in json.load(process.stdout)["candidates"]}
            seconds = time.monotonic() - started
            usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / 1024
    error = keys["/customerId"]["logicalPartitions"] / customers - 1
    print(f"{count:,} items, {len(keys)} keys: {seconds:.1f} s, {megabytes:.0f} MB at most")
    print(f"CPU time {usage.ru_utime + usage.ru_stime:.1f} s; customers miscounted by {error:+.2%}")
    return int(seconds > SECONDS_MAX or megabytes > MEGABYTES_MAX)


if __name__ == "__main__":
    sys.exit(main())
