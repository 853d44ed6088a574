"""Microsoft's published queries, plans and refusals, through the runner that comes with them."""

import re
import subprocess

from harness import conformance

# Vectors from a test that its owners have switched off. They expect TOP, OFFSET and ORDER BY to
# work in subqueries, where the vectors from live tests expect these very refusals.
OUTDATED = re.compile(r'FAIL syntax LinqGeneral\.TestSkipTake/\d+\n.*\n.*\\"SC220[234]\\"')
OUTDATED_COUNT = 45
# The service approximates the geodesic, and differs from it in the eighth digit.
INEXACT = "FAIL queries samples/st-distance\n"


def test_only_the_known_vectors_fail(server):
    command = ["node", conformance("run-vectors.mjs"), "--endpoint", server.url, "--verbose"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    failures = re.findall(r"^FAIL .*\n.*\n.*", done.stdout, re.MULTILINE)
    unexpected = [each for each in failures if not (OUTDATED.match(each) or INEXACT in each)]
    assert not unexpected
    failed = OUTDATED_COUNT + 1
    assert done.stdout.endswith(f"{1296 - failed} passed, {failed} failed\n"), done.stderr
