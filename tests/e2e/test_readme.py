"""What the README and the notice of licences say, tried as it is written."""

import re
import subprocess

from harness import BINARY, ROOT, environment


def test_the_first_example_prints_what_it_says(start_server, tmp_path):
    blocks = re.findall(r"```\w*\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    _, commands, printed = blocks[:3]
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "orrery").symlink_to(BINARY)
    here = environment(ORRERY_ENDPOINT=start_server(durable=True).url)
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=here, capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith(printed)
    assert "Ranges visited: 1 of 1 (ids: 0)" in done.stderr


def test_the_licences_that_the_notice_points_to_are_served(rest):
    (path,) = re.findall(r"/_explorer/\S+\w", (ROOT / "packaging" / "NOTICE").read_text())
    assert b"== preact\n\nThe MIT License" in rest.get(path, sign=False).expect(200).body
