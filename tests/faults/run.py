"""Kills, pauses and cuts off nodes and PostgreSQL servers under load, then checks what the clients
saw. A first run, on a build without the lease checks, has to fail. It needs root."""

import argparse
import json
import random
import sys
import time
from collections import Counter
from pathlib import Path

from checks import all_checks, build_porcupine
from nemesis import interleave
from trial import Trial, trial
from unfenced import build_unfenced

from harness import BINARY, ROOT

RESULTS = ROOT / "build" / "faults"
NEEDED_TO_FAIL = {"strong operations are linearizable", "no acknowledged write is lost"}


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or "none"


def describe(run: Trial) -> None:
    faults, events = run.nemesis.faults, run.history.events
    print(f"\n{len(faults)} faults:", tally(Counter(f"{f.role} {f.way}" for f in faults)))
    print("Begun during a change of layout:", tally(Counter(f.during for f in faults if f.during)))
    print("Changes of layout completed:", tally(run.reshaper.done))
    print(f"{len(events):,} requests:")
    for kind in sorted({event.kind for event in events}):
        outcomes = Counter(e.outcome for e in run.history.of(kind))
        standby = sum(e.served_by == "standby" for e in run.history.of(kind, outcome="ok"))
        print(f"  {kind}: {tally(outcomes)}; {standby:,} served by standbys")
    for name, pages in run.history.feeds.items():
        print(f"Rows of the {name} feed: {sum(map(len, pages)):,}")
    for (role, way), times in sorted(run.recoveries.items()):
        print(f"Writable again after the {role} was {way}:", *(f"{s:.1f} s" for s in times))


def judge(run: Trial, porcupine: Path, results: Path) -> set[str]:
    """Returns the promises that were broken."""
    describe(run)
    (results / "faults.json").write_text(json.dumps([vars(f) for f in run.nemesis.faults]))
    checks = all_checks(porcupine, results)
    findings = {promise: list(check(run.history)) for promise, check in checks.items()}
    findings["no node crashes"] = run.nemesis.crashes
    kinds = {event.kind for event in run.history.events}
    idle = [kind for kind in kinds if not run.history.of(kind, outcome="ok")]
    findings["every kind of request succeeds at times"] = idle
    for promise, breaches in findings.items():
        print(f"{'BROKEN' if breaches else 'ok':8}{promise}", f"({len(breaches)})" * bool(breaches))
        for breach in breaches[:3]:
            print(f"          {breach}")
    print(f"The history and the logs are in {results}\n", flush=True)
    return {promise for promise, breaches in findings.items() if breaches}


def unfenced_fails(binary: Path, porcupine: Path, seed: int) -> bool:
    print("Without the lease checks", flush=True)
    with trial(binary, seed, RESULTS / "unfenced") as run, run.under_load():
        interleave(run.strand_each_node())
    return judge(run, porcupine, RESULTS / "unfenced") >= NEEDED_TO_FAIL


def real_passes(porcupine: Path, seed: int, faults: int, timed: bool) -> bool:
    print(f"With the lease checks, and seed {seed}", flush=True)
    with trial(BINARY, seed, RESULTS / "real") as run, run.under_load():
        interleave(run.strand_each_node())
        if timed:
            interleave(run.one_at_a_time())
        run.storm(faults)
    return not judge(run, porcupine, RESULTS / "real")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=100, metavar="N", help="at least this many (default: 100)")
    add("--seed", type=int, default=random.randrange(10**6), help="for the choice of faults")
    add("--only", choices=["real", "unfenced"], help="run just one of the two builds")
    add("--untimed", action="store_true", help="leave out the nine faults that time recovery")
    chosen = parser.parse_args()
    began = time.monotonic()
    RESULTS.mkdir(parents=True, exist_ok=True)
    porcupine, problems = build_porcupine(RESULTS), []
    if chosen.only != "real":
        if not unfenced_fails(build_unfenced(RESULTS / "source"), porcupine, chosen.seed):
            problems.append("the checks did not notice that the lease checks were missing")
    if chosen.only != "unfenced":
        if not real_passes(porcupine, chosen.seed, chosen.faults, not chosen.untimed):
            problems.append("the cluster broke a promise")
    print(f"{'Failed' if problems else 'Passed'} in {time.monotonic() - began:.0f} s")
    sys.exit("; ".join(problems) or 0)


if __name__ == "__main__":
    main()
