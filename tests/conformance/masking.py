#!/usr/bin/env python3
"""Puts all the values of each corpus case into a Secret, and counts the charts that are then masked whole."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MOST_UNTRACED = 3


def objects(namespace: str, chart: str, values: Path) -> Iterator[Any]:
    source = {"kind": "HelmRepository", "name": "corpus"}
    release = {
        "interval": "1m",
        "releaseName": "rel",
        "chart": {"spec": {"chart": chart, "sourceRef": source}},
        "valuesFrom": [{"kind": "Secret", "name": "corpus"}],
    }
    described: list[tuple[str, str, dict[str, Any]]] = [
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", {"spec": release}),
        ("source.toolkit.fluxcd.io/v1", "HelmRepository", {"spec": {"url": "https://a.invalid"}}),
        ("v1", "Secret", {"stringData": {"values.yaml": values.read_text()}}),
    ]
    for api, kind, fields in described:
        yield {"apiVersion": api, "kind": kind, "metadata": {"name": "corpus", "namespace": namespace}, **fields}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/foresail"))
    parser.add_argument("--corpus", type=Path, default=os.environ.get("FORESAIL_CORPUS"), help="or FORESAIL_CORPUS")
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("name the corpus with --corpus or FORESAIL_CORPUS")
    rows = csv.DictReader((options.corpus / "cases.tsv").read_text().splitlines(), delimiter="\t")
    cases = {f"case-{number}": row for number, row in enumerate(rows) if row["values"] != "-"}
    with tempfile.TemporaryDirectory() as repo:
        for name, row in cases.items():
            documents = objects(name, row["chart"], options.corpus / row["values"])
            text = "\n---\n".join(json.dumps(each, ensure_ascii=False) for each in documents)
            Path(repo, f"{name}.yaml").write_text(text)
        flags = ["--repo", repo, "--offline", "--chart-dir", str(options.corpus / "charts"), "--format", "json"]
        built = json.loads(subprocess.run([options.bin, "build", *flags], capture_output=True, check=False).stdout)
    rendered = {cases[each["namespace"]]["chart"] for each in built["releases"] if each["status"] == "rendered"}
    untraced = [cases[Path(each["file"]).stem] for each in built["diagnostics"] if each["code"] == "secrets-untraced"]
    for row in untraced:
        print(f"untraced: {row['values']}")
    count = len({row["chart"] for row in untraced})
    print(f"{count} of {len(rendered)} charts are masked whole")
    return 0 if rendered and count <= MOST_UNTRACED else 1


if __name__ == "__main__":
    sys.exit(main())
