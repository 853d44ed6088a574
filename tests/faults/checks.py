"""Each check yields the ways in which a history breaks one promise."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from history import Event, History

Check = Callable[[History], Iterator[str]]
ENTRY = re.compile(r"(debit|credit)(\d+)")
EXPECTED_STATUSES = {0, 200, 201, 408, 410, 412, 429, 449, 503}


def by_key(events: Iterable[Event]) -> dict[str, list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[event.key].append(event)
    return groups


def build_porcupine(folder: Path) -> Path:
    source = Path(__file__).parent / "linearizable"
    subprocess.run(["go", "build", "-buildvcs=false", "-o", folder], cwd=source, check=True)
    return folder / "linearizable"


def effective(events: list[Event]) -> list[Event]:
    """Values are unique, so a write of unknown outcome that no one saw can be left out, and one
    that was seen took place. That spares Porcupine a search over all their subsets."""
    done = [event for event in events if event.outcome == "ok"]
    seen = {event.value if event.kind == "read" else event.expected for event in done}
    doubtful = [event for event in events if event.outcome == "unknown" and event.kind != "read"]
    return done + [event for event in doubtful if event.value in seen]


def linearizable(porcupine: Path, drawings: Path, history: History) -> Iterator[str]:
    registers = {
        key: [vars(e) | {"end": e.end if e.outcome == "ok" else None} for e in effective(events)]
        for key, events in by_key(history.of("read", "write", "swap")).items()
    }
    verdicts = subprocess.check_output([porcupine, drawings], input=json.dumps(registers).encode())
    for key, verdict in json.loads(verdicts).items():
        if verdict != "Ok":
            yield f"{key}: Porcupine's verdict is {verdict}; see {drawings / key}.html"


def sessions_kept(history: History) -> Iterator[str]:
    """Counters only rise. So a read that is not below what its session has seen keeps
    read-your-writes and monotonic reads, and an increment that lands above it keeps monotonic
    writes and writes-follow-reads."""
    seen: dict[tuple[int, str], int] = defaultdict(int)
    for event in history.of("increment", "session read", outcome="ok"):
        place = event.client, event.key
        if event.value < seen[place] + (event.kind == "increment"):
            yield f"after seeing {seen[place]}: {event}"
        seen[place] = max(seen[place], event.value)


def entries(names: Iterable[str], side: str) -> list[int]:
    return [int(found[2]) for name in names if (found := ENTRY.match(name)) and found[1] == side]


def batches_atomic(history: History) -> Iterator[str]:
    for event in history.of("audit", outcome="ok"):
        if len(event.value) != 2 or event.value[0] != event.value[1]:
            yield f"half a batch: {event}"
    for key, items in history.final.items():
        for number in set(entries(items, "debit")) ^ set(entries(items, "credit")):
            yield f"{key} has half of batch {number}"
    for name, pages in history.feeds.items():
        for page in pages:
            names = [item for _, item in page]
            for number in set(entries(names, "debit")) ^ set(entries(names, "credit")):
                yield f"a page of the {name} feed has half of batch {number}"


def nothing_lost(history: History) -> Iterator[str]:
    for event in history.of("batch", outcome="ok"):
        if f"debit{event.value}" not in history.final[event.key]:
            yield f"lost: {event}"
    for event in history.of("audit", outcome="ok"):
        for number in set(event.value) - {0}:
            if f"debit{number}" not in history.final[event.key]:
                yield f"read, then lost: {event}"
    for key, events in by_key(history.of("increment", outcome="ok")).items():
        results = Counter(event.value for event in events)
        for value in (value for value, count in results.items() if count > 1):
            yield f"two increments took {key} to {value}"
        if (last := history.final[key].get("it", 0)) < max(results):
            yield f"{key} ends at {last}, but had reached {max(results)}"


def refusals_true(history: History) -> Iterator[str]:
    for event in history.of("batch", outcome="refused"):
        if f"debit{event.value}" in history.final[event.key]:
            yield f"refused, yet stored: {event}"
    for key, events in by_key(history.of("increment")).items():
        most = sum(event.outcome != "refused" for event in events)
        if (last := history.final[key].get("it", 0)) > most:
            yield f"{key} ends at {last} after at most {most} increments"


def feeds_whole(history: History) -> Iterator[str]:
    """Every stored entry comes once, and never after one that was begun when it had ended."""
    stored = {(key, n) for key, items in history.final.items() for n in entries(items, "debit")}
    batches = {event.value: event for event in history.of("batch")}
    for name, pages in history.feeds.items():
        rows = [(key, n) for page in pages for key, item in page for n in entries([item], "debit")]
        counts = Counter(rows)
        for row in stored | set(counts):
            if counts[row] != (row in stored):
                yield f"the {name} feed has {row} {counts[row]} times; stored: {row in stored}"
        latest_start: dict[str, int] = defaultdict(int)
        for key, number in rows:
            batch = batches[number]
            if batch.outcome == "ok" and batch.end < latest_start[key]:
                yield f"the {name} feed has this after a later batch: {batch}"
            latest_start[key] = max(latest_start[key], batch.start)


def answers_expected(history: History) -> Iterator[str]:
    for event in history.events:
        lagging = (event.status, event.substatus) == (404, 1002)
        if event.status not in EXPECTED_STATUSES and not lagging:
            yield str(event)


def all_checks(porcupine: Path, drawings: Path) -> dict[str, Check]:
    return {
        "strong operations are linearizable": partial(linearizable, porcupine, drawings),
        "sessions keep their guarantees": sessions_kept,
        "batches are atomic": batches_atomic,
        "no acknowledged write is lost": nothing_lost,
        "no refused write is stored": refusals_true,
        "change feeds have no gap, repeat or disorder": feeds_whole,
        "every failure is a documented one": answers_expected,
        "everything can be read at the end": lambda history: iter(history.unreadable),
    }
