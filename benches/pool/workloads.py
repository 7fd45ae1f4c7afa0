"""usage: workloads.py tree|graph BENCH_FOLDER

Times whole programs on two cores, from start to exit, and prints a Markdown table. The programs of a
table take turns, and each figure is the best of a few runs.
"""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    milliseconds: float
    mebibytes: float
    output: str


def run(folder: str, command: str) -> Run:
    """GNU time gives the peak memory: a child of this process would inherit Python's."""
    program, *arguments = command.split()
    began = time.perf_counter()
    ended = subprocess.run(
        ["time", "--format=%M", f"{folder}/{program}", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return Run((time.perf_counter() - began) * 1000, int(ended.stderr) / 1024, ended.stdout)


def best_runs(folder: str, commands: list[str], rounds: int) -> list[Run]:
    """The best run of each command. They must all compute the same result."""
    table = [[run(folder, command) for command in commands] for _ in range(rounds)]
    results = {each.output for row in table for each in row}
    if len(results) != 1:
        sys.exit(f"the results of {commands} differ: {results}")
    return [min(runs) for runs in zip(*table)]


def tree(folder: str) -> None:
    ours = {"a pool of two loops": "tree 2", "a pool of one": "tree 1", "a plain loop": "tree 0"}
    peers = {
        "tokio, one thread": "tokio_tree 0",
        "tokio, two threads": "tokio_tree 2",
        "Go, two threads": "go_tree 2",
        "Boost.Fiber, two threads": "boost_tree 2",
    }
    subjects = ours | peers | {"rayon, two threads (jobs that cannot wait)": "rayon_tree 2"}
    runs = dict(zip(subjects, best_runs(folder, list(subjects.values()), 3)))
    print("| a tree of 1,111,111 tasks | ms | peak MiB |\n|---|---|---|")
    for name, best in runs.items():
        print(f"| {name} | {best.milliseconds:.0f} | {best.mebibytes:.1f} |")
    print("\n| ours | against | ratio |\n|---|---|---|")
    for name, other in [
        ("a pool of two loops", min(peers, key=lambda peer: runs[peer])),
        ("a pool of two loops", "a pool of one"),
        ("a plain loop", "tokio, one thread"),
    ]:
        print(f"| {name} | {other} | {runs[name].milliseconds / runs[other].milliseconds:.2f} |")


def graph(folder: str) -> None:
    print("| a graph of jobs | one loop, ms | two loops, ms | speed-up |\n|---|---|---|---|")
    for case, name in [
        ("layers", "64 layers of 16, each after three others"),
        ("fan_out", "64 after one future"),
    ]:
        runs = best_runs(folder, [f"graph {case} 1", f"graph {case} 2"], 5)
        one, two = (best.milliseconds for best in runs)
        print(f"| {name} | {one:.1f} | {two:.1f} | {one / two:.2f} |")


def main() -> None:
    tables = {"tree": tree, "graph": graph}
    if len(sys.argv) != 3 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    cores = sorted(os.sched_getaffinity(0))[-2:]
    if len(cores) < 2:
        sys.exit("workloads.py: this needs two cores")
    os.sched_setaffinity(0, cores)
    tables[sys.argv[1]](sys.argv[2])


main()
