#!/usr/bin/env python3
"""Replays the commits of a Flux repository as diffs, offline, and says what verdicts and comments they get.

Usage: replay.py CLONE OUTPUT [--skip N] [--count N]

Each commit of the first-parent history is compared with its parent. OUTPUT gets its diff and its comment, for reading.
"""

import argparse
import collections
import json
import statistics
import subprocess
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--bin", default="target/release/foresail")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--chart-dir", help="a folder of charts that stand in for remote ones")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    span = [f"--skip={options.skip}", f"--max-count={options.count}"]
    commits = subprocess.check_output(
        ["git", "-C", options.clone, "rev-list", "--first-parent", *span, "HEAD"], text=True
    )
    verdicts: collections.Counter[str] = collections.Counter()
    lengths = []
    for commit in commits.split():
        saved = options.output / f"{commit[:10]}.json"
        sides = ["--repo", options.clone, "--base", f"{commit}^", "--head", commit]
        charts = ["--chart-dir", options.chart_dir] if options.chart_dir else []
        diff = [options.bin, "diff", *sides, *charts, "--offline", "--format", "json"]
        saved.write_bytes(subprocess.run(diff, capture_output=True, check=False).stdout)
        report = [options.bin, "report", saved, "--format", "markdown"]
        comment = subprocess.run(report, capture_output=True, text=True, check=False).stdout
        saved.with_suffix(".md").write_text(comment)
        verdicts[json.loads(saved.read_text())["verdict"]] += 1
        lengths.append(len(comment))
    print(f"{dict(verdicts)}; the median comment has {statistics.median(lengths):.0f} characters")


if __name__ == "__main__":
    main()
