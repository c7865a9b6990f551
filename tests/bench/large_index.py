#!/usr/bin/env python3
"""Times foresail beside `helm template --repo` on one chart of a 25 MB index, served on loopback.

Every run starts with an empty home, so both programs download the index. The exit status is 1 unless foresail takes
under a tenth of helm's time, within 100 MB.
"""

import argparse
import functools
import hashlib
import http.server
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

INDEX_BYTES = 25_000_000
VERSIONS_PER_CHART = 200
RATIO = 10
PEAK_MB = 100
MARK = "rendered-1.199.0"

ENTRY = """\
  - annotations:
      category: Infrastructure
      images: |
        - name: {name}
          image: registry.example.com/library/{name}:{version}-debian-12-r0
        - name: shell
          image: registry.example.com/library/shell:12-debian-12-r30
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: {version}
    created: "2025-01-02T03:04:05.678901234Z"
    dependencies:
    - name: common
      repository: oci://registry.example.com/charts
      version: 2.x.x
    description: A chart that stands in for one of a large public repository, whose
      description runs over more than one line, as most of them do.
    digest: {digest}
    home: https://example.com/{name}
    keywords:
    - {name}
    - example
    maintainers:
    - name: Example
      url: https://example.com/charts
    name: {name}
    urls:
    - {name}-{version}.tgz
    version: {version}
"""

RELEASE = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {{name: charts, namespace: default}}
spec: {{interval: 1h, url: "{url}"}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: default}}
spec:
  interval: 1h
  chart:
    spec: {{chart: web, version: 1.x, sourceRef: {{kind: HelmRepository, name: charts}}}}
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def write_repository(root: Path) -> Path:
    """The wanted chart comes last, behind enough others to fill the index."""
    chart, served = root / "web", root / "served"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.199.0}")
    (chart / "templates/map.yaml").write_text(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: rendered-{{ .Chart.Version }}\n"
    )
    subprocess.run(["helm", "package", chart, "-d", served], check=True, stdout=subprocess.DEVNULL)
    digest = hashlib.sha256((served / "web-1.199.0.tgz").read_bytes()).hexdigest()

    def entries(name: str) -> str:
        versions = (f"1.{minor}.0" for minor in reversed(range(VERSIONS_PER_CHART)))
        return f"  {name}:\n" + "".join(ENTRY.format(name=name, version=v, digest=digest) for v in versions)

    with (served / "index.yaml").open("w") as index:
        index.write("apiVersion: v1\nentries:\n")
        while index.tell() < INDEX_BYTES:
            index.write(entries(f"chart-{index.tell():08}"))
        index.write(entries("web") + 'generated: "2025-01-02T03:04:05Z"\n')
    return served


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output, env={"HOME": home})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode != 0 or MARK not in text:
        sys.exit(f"{command[0]} did not render the chart:\n{text}")
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def summarize(name: str, runs: list[Run]) -> Run:
    result = Run(statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs))
    print(f"{name:9}{result.seconds:7.3f} s (median of {len(runs)}){result.peak_mb:6.0f} MB at most")
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("foresail", type=Path, help="a release build")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    helm = shutil.which("helm") or sys.exit("helm is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        handler = functools.partial(QuietHandler, directory=str(write_repository(root)))
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            (root / "fleet").mkdir()
            (root / "fleet/release.yaml").write_text(RELEASE.format(url=url))
            ours = [str(options.foresail.resolve()), "build", "--repo", str(root / "fleet")]
            theirs = [helm, "template", "web", "web", "--repo", url, "--version", "1.x"]
            pairs = [(measure(ours), measure(theirs)) for _ in range(options.runs)]
            server.shutdown()
    own = summarize("foresail", [pair[0] for pair in pairs])
    ratio = summarize("helm", [pair[1] for pair in pairs]).seconds / own.seconds
    print(f"foresail is {ratio:.1f} times as fast")
    return 0 if ratio > RATIO and own.peak_mb <= PEAK_MB else 1


if __name__ == "__main__":
    sys.exit(main())
