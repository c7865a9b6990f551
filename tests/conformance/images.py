#!/usr/bin/env python3
"""Counts the container images of the corpus charts, at their default values, that are traced to a values path."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LEAST_SHARE = 0.95


def container_images(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for key in ("containers", "initContainers"):
            if isinstance(node.get(key), list):
                yield from (each["image"] for each in node[key] if isinstance(each, dict) and each.get("image"))
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from container_images(child)


def objects(chart: str) -> Iterator[Any]:
    source = {"kind": "HelmRepository", "name": "corpus"}
    spec = {"interval": "1m", "releaseName": "rel", "chart": {"spec": {"chart": chart, "sourceRef": source}}}
    for api, kind, fields in [
        ("helm", "HelmRelease", spec),
        ("source", "HelmRepository", {"url": "https://a.invalid"}),
    ]:
        version = "v2" if api == "helm" else "v1"
        metadata = {"name": "corpus", "namespace": chart}
        yield {"apiVersion": f"{api}.toolkit.fluxcd.io/{version}", "kind": kind, "metadata": metadata, "spec": fields}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/foresail"))
    parser.add_argument("--corpus", type=Path, default=os.environ.get("FORESAIL_CORPUS"), help="or FORESAIL_CORPUS")
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("name the corpus with --corpus or FORESAIL_CORPUS")
    charts = options.corpus / "charts"
    with tempfile.TemporaryDirectory() as repo:
        everything = [each for chart in sorted(charts.iterdir()) for each in objects(chart.name)]
        Path(repo, "all.yaml").write_text("\n---\n".join(map(json.dumps, everything)))
        flags = ["--repo", repo, "--offline", "--chart-dir", str(charts), "--format", "json"]
        built, listed = (
            json.loads(subprocess.run([options.bin, *command, *flags], capture_output=True, check=False).stdout)
            for command in (["build"], ["images", "list"])
        )
    wanted = {(each["namespace"], image) for each in built["releases"] for image in container_images(each["resources"])}

    def is_traced(chart: str, image: str) -> bool:
        own = (each for each in listed["images"] if each["namespace"] == chart and each["path"])
        return any(image.startswith((f"{e['repository']}:", f"{e['repository']}@")) and e["tag"] in image for e in own)

    missed = sorted(each for each in wanted if not is_traced(*each))
    print(*(f"missed {chart}: {image}" for chart, image in missed), sep="\n")
    print(f"{len(wanted) - len(missed)} of {len(wanted)} images traced")
    return 0 if wanted and len(missed) <= (1 - LEAST_SHARE) * len(wanted) else 1


if __name__ == "__main__":
    sys.exit(main())
