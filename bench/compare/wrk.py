"""HTTP load from wrk, through requests.lua."""

import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from peer import CONNECTIONS, Peer, Run

from harness import environment

SCRIPT = Path(__file__).with_name("requests.lua")
ANSWER_SIZE_MIN = 1000  # Every answer holds an item, so an empty result cannot pass for speed.


def has_started(process: subprocess.Popen[str]) -> bool:
    """Its second thread starts once the script has read its files."""
    return process.poll() is not None or len(list(Path(f"/proc/{process.pid}/task").iterdir())) > 1


def wrk(peer: Peer, length: int | Callable[[], object], **settings: object) -> Run:
    """Runs for so many seconds, or for as long as a function does."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{3600 if callable(length) else length}"]
    command += ["--timeout", "60", "-s", str(SCRIPT), f"http://127.0.0.1:{peer.port}"]
    variables = environment(**settings)
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        if callable(length):
            try:
                while not has_started(process):
                    time.sleep(0.05)
                time.sleep(0.05)
                length()
            finally:
                process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
    count, duration_us, p99_us, size, errors = map(int, output.split("RESULT")[1].split())
    assert not errors, f"{peer.name} failed {errors} requests"
    assert size >= count * ANSWER_SIZE_MIN, f"{peer.name} gave answers without items"
    return Run(count, duration_us / 1e6, p99_us / 1e3)
