"""usage: table.py BUILD_FOLDER [TEXT]

Prints the table of ratios, or the rows whose name holds TEXT, and draws bench/ratios.svg.
"""

import sys
from pathlib import Path
from statistics import median, quantiles

import chart
from measure import measure
from rows import ROWS, Micro, Row


def compare(row: Row, build: Path) -> tuple[list[float], list[float]]:
    """Our figure and then each peer's; and our ratio to the best peer, or its three quartiles.

    The programs take turns, so that a noisy spell hits them all. Noise only adds to a loop's time.
    A server's moves both ways with how requests bunch, so it is compared within each turn.
    """
    subjects = [row.ours, *row.peers.values()]
    is_micro = isinstance(row.ours, Micro)
    turns = [[measure(each, build) for each in subjects] for _ in range(5 if is_micro else 31)]
    figures = [min(runs) if is_micro else median(runs) for runs in zip(*turns, strict=True)]
    best = min(range(1, len(subjects)), key=lambda index: figures[index])
    if is_micro:
        return figures, [figures[0] / figures[best]]
    return figures, quantiles(turn[0] / turn[best] for turn in turns)


def show(nanoseconds: float) -> str:
    value, unit = (nanoseconds, "ns") if nanoseconds < 1000 else (nanoseconds / 1000, "µs")
    return f"{value:.3g} {unit}"


def main(build: str, text: str = "") -> None:
    print("| work | coweave | peers | ratio to the best |\n|---|---|---|---|")
    bars = []
    for row in (row for row in ROWS if text in row.work):
        (ours, *theirs), ratios = compare(row, Path(build))
        peers = sorted(zip(theirs, row.peers, strict=True))
        ratio = median(ratios)
        spread = f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" * (len(ratios) > 1)
        listed = ", ".join(f"{name} {show(time)}" for time, name in peers)
        cells = [row.work, show(ours), listed, f"{ratio:.2f}{spread}"]
        print("|", " | ".join(cells), "|", flush=True)
        bars.append((row.work, peers[0][1], ratio))
    Path(build, "bench/ratios.svg").write_text(chart.draw(bars), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
