"""Runs each line of its input as an `az` command, and prints [status, result] for it.

The commands share one process, since most of a command's time is Python starting up.
"""

import io
import json
import os
import shlex
import sys
from datetime import datetime
from pathlib import Path

SETTINGS = """
[core]
collect_telemetry=false
survey_message=false
error_recommendation=off
[auto-upgrade]
enable=false
[extension]
use_dynamic_install=no
"""


def main(folder, packages):
    sys.path.insert(0, packages)
    os.environ["AZURE_CONFIG_DIR"] = str(folder)
    from azure.cli.core import __version__, get_default_cli

    # No setting turns off the check for a newer version, so it is given a fresh answer.
    version, now = {"local": __version__, "pypi": __version__}, f"{datetime.now():%F %T.%f}"
    check = {
        "versions": {"core": version, "azure-cli": version},
        "update_time": now,
        "check_time": now,
    }
    (folder / "versionCheck.json").write_text(json.dumps(check))
    (folder / "config").write_text(SETTINGS)

    for line in sys.stdin:
        output = io.StringIO()
        try:
            status = get_default_cli().invoke(shlex.split(line), out_file=output)
        except SystemExit as stop:
            status = stop.code
        print(json.dumps([status, json.loads(output.getvalue() or "null")]), flush=True)


main(Path(sys.argv[1]), sys.argv[2])
