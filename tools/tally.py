"""tally.py REPORT...: sums JUnit reports, and says what failed and what was skipped.

The last line is "N passed, N failed". A report that is missing counts as a failure.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def main(reports: list[Path]) -> int:
    passed = 0
    failed = [f"{report} was not written" for report in reports if not report.exists()]
    skipped: Counter[str] = Counter()
    for report in filter(Path.exists, reports):
        for case in ElementTree.parse(report).iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                failed.append(f"{report}: {case.get('name')}")
            elif (skip := case.find("skipped")) is not None:
                skipped[skip.get("message", "no reason given")] += 1
            else:
                passed += 1
    for reason, count in skipped.items():
        print(f"Skipped {count}: {reason}")
    for failure in failed:
        print(f"Failed: {failure}")
    print(f"{passed} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
