#!/usr/bin/env python3
"""Times `foresail reconcile` beside a loop of `helm upgrade --install`: a first run, and one with nothing to do.

Usage: tests/support/with-cluster tests/bench/reconcile.py --bin BINARY --chart CHART [--releases N]

Neither side waits for pods, since the cluster has no nodes. Requests are counted by the API server itself.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def requests() -> int:
    lines = run("kubectl", "get", "--raw", "/metrics").splitlines()
    return sum(int(float(line.split()[-1])) for line in lines if line.startswith("apiserver_request_total{"))


def measure(work: Callable[[], object]) -> tuple[float, int]:
    before, started = requests(), time.monotonic()
    work()
    return time.monotonic() - started, requests() - before


def helm_release(name: str) -> str:
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    spec = {
        "interval": "5m",
        "chart": {"spec": {"chart": "chart", "sourceRef": source}},
        "install": {"disableWait": True},
        "values": {"podAnnotations": {"release": name}},
    }
    metadata = {"name": name, "namespace": "ours"}
    return json.dumps(
        {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": metadata, "spec": spec}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--chart", type=Path, required=True, help="a chart whose objects are named after its release")
    parser.add_argument("--releases", type=int, default=200)
    arguments = parser.parse_args()
    names = [f"app-{number}" for number in range(arguments.releases)]
    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch)
        chart = shutil.copytree(arguments.chart, repository / "chart")
        (repository / "cluster").mkdir()
        for name in names:
            (repository / "cluster" / f"{name}.yaml").write_text(helm_release(name))
        for namespace in ("ours", "helms"):
            run("kubectl", "create", "namespace", namespace)

        def ours(expected: str) -> None:
            result = json.loads(run(arguments.bin, "reconcile", "cluster", "--repo", repository, "--format", "json"))
            if [release["status"] for release in result["releases"]] != [expected] * len(names):
                raise SystemExit(f"not every release was {expected}")

        def helms() -> None:
            for name in names:
                run("helm", "upgrade", "--install", "-n", "helms", name, chart, f"--set=podAnnotations.release={name}")

        mine = [measure(lambda: ours("installed")), measure(lambda: ours("unchanged"))]
        theirs = [measure(helms), measure(helms)]
    print(f"| {len(names)} releases | foresail | `helm` loop | faster |\n|---|---|---|---|")
    for label, (time_a, count_a), (time_b, count_b) in zip(("first run", "nothing to do"), mine, theirs, strict=True):
        cells = f"{time_a:.2f} s, {count_a} requests | {time_b:.1f} s, {count_b} requests"
        print(f"| {label} | {cells} | {time_b / time_a:.0f}× |")


if __name__ == "__main__":
    main()
