"""The fault run's checks notice what they are there to notice."""

import checks
import pytest
from history import Event, History
from unfenced import unfenced_sources

from harness import ROOT


@pytest.fixture(scope="module")
def all_checks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("porcupine")
    return checks.all_checks(checks.build_porcupine(folder), folder)


def sound_history():
    events = {
        "write": Event(0, "write", "register", 1),
        "unseen": Event(0, "write", "register", 2, outcome="unknown"),
        "late": Event(0, "write", "register", 3, outcome="unknown"),
        "swap": Event(0, "swap", "register", 4, expected=1),
        "read": Event(0, "read", "register", 3),
        "increment": Event(1, "increment", "counter", 1),
        "other increment": Event(2, "increment", "counter", 2),
        "session read": Event(1, "session read", "counter", 1),
        "first": Event(3, "batch", "ledger", 5),
        "second": Event(3, "batch", "ledger", 6),
        "refused": Event(3, "batch", "ledger", 7, outcome="refused", status=503),
        "audit": Event(4, "audit", "ledger", [5, 5]),
    }
    for number, event in enumerate(events.values()):
        event.start, event.end = 2 * number, 2 * number + 1
    pages = [[("ledger", f"debit{n}"), ("ledger", f"credit{n}")] for n in (5, 6)]
    final = {"counter": {"it": 2}, "ledger": {name: 0 for page in pages for _, name in page}}
    return History(list(events.values()), {"feed": pages}, final), events


def broken(all_checks, history):
    return " ".join(promise for promise, check in all_checks.items() if list(check(history)))


def test_a_sound_history_passes(all_checks):
    assert broken(all_checks, sound_history()[0]) == ""


@pytest.mark.parametrize(
    ("event", "change", "promise"),
    [
        ("read", {"value": 1}, "linearizable"),
        ("late", {"outcome": "refused"}, "linearizable"),
        ("swap", {"expected": 0}, "linearizable"),
        ("session read", {"value": 0}, "sessions"),
        ("audit", {"value": [5, 6]}, "atomic"),
        ("audit", {"value": [7, 7]}, "lost"),
        ("refused", {"outcome": "ok"}, "lost"),
        ("other increment", {"value": 1}, "lost"),
        ("other increment", {"value": 3}, "lost"),
        ("second", {"outcome": "refused"}, "refused"),
        ("other increment", {"outcome": "refused"}, "refused"),
        ("audit", {"status": 500}, "documented"),
    ],
)
def test_a_wrong_answer_is_noticed(all_checks, event, change, promise):
    history, events = sound_history()
    vars(events[event]).update(change)
    assert promise in broken(all_checks, history)


@pytest.mark.parametrize(
    ("spoil", "promise"),
    [
        (lambda pages: pages[1:], "gap"),
        (lambda pages: pages + pages[1:], "repeat"),
        (lambda pages: pages[::-1], "disorder"),
        (lambda pages: [[row] for page in pages for row in page], "atomic"),
    ],
)
def test_a_wrong_feed_is_noticed(all_checks, spoil, promise):
    history, _ = sound_history()
    history.feeds["feed"] = spoil(history.feeds["feed"])
    assert promise in broken(all_checks, history)


def test_the_lease_checks_can_still_be_taken_out():
    changed = [n for n, text in unfenced_sources().items() if text != (ROOT / n).read_bytes()]
    assert changed == ["src/engine/cluster/membership.c", "src/store/postgres/schema.sql"]
