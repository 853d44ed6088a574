"""The results as a Markdown table, printed as they come. Orrery leads each group of rows."""

from statistics import median

from peer import Peer, Results


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def begin(leader: str = "Orrery") -> None:
    row("Work", "Server", "Result", f"{leader} is better by", "p99, ms", "Server CPU, µs each")
    print("|---|---|--:|--:|--:|--:|")


def times(ratio: float) -> str:
    return f"{ratio:,.2f}×" if ratio < 10 else f"{ratio:,.0f}×"


def costs(title: str, unit: str, results: dict[Peer, float]) -> None:
    """For what is better when it is less."""
    ours = next(iter(results.values()))
    for place, (peer, cost) in enumerate(results.items()):
        ratio = times(cost / ours) if place else ""
        row("" if place else title, peer.name, f"{cost:,.0f} {unit}", ratio, "", "")


def rates(title: str, results: Results, by_latency: bool = False) -> None:
    scores = []
    for place, (peer, runs) in enumerate(results.items()):
        rate, p99_ms = median(run.rate for run in runs), median(run.p99_ms or 0 for run in runs)
        cpu_us = median(run.cpu_seconds / max(run.operations, 1) for run in runs) * 1e6
        scores.append(1 / p99_ms if by_latency else rate)
        row(
            "" if place else title,
            peer.name,
            f"{rate:,.0f}/s",
            times(scores[0] / scores[-1]) if place and rate else "",
            f"{p99_ms:,.1f}" if p99_ms else "",
            f"{cpu_us:,.1f}" if cpu_us < 100 else f"{cpu_us:,.0f}",
        )
