#!/usr/bin/env python3
"""Compares each Kustomization of the corpus repositories with `flux build kustomization --dry-run`.

That command ignores `substituteFrom`, so both programs get the same variables inline. What foresail masks, and
Kustomizations that name a remote resource, are left out.
"""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from manifests import differences, documents

MASK = "***"
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)")


def build(foresail: Path, root: Path, entry: str, *flags: str) -> Any:
    command = [foresail, "build", root / entry, "--repo", root, "--offline", "--format", "json", *flags]
    return json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=False).stdout)


def kustomizations(foresail: Path, root: Path, entry: str) -> Iterator[Any]:
    """The Flux Kustomizations that the cluster holds."""
    for built in build(foresail, root, entry)["kustomizations"]:
        for resource in built["resources"]:
            if resource["apiVersion"].startswith("kustomize.toolkit.fluxcd.io/"):
                yield resource


def folder_of(root: Path, kustomization: Any) -> Path | None:
    """Where its path is. That of an artifact starts at some folder of the repository."""
    spec = kustomization["spec"]
    starts = [root, root / spec["sourceRef"]["name"], *sorted(root.iterdir())]
    return next((folder for start in starts if (folder := start / spec.get("path", ".")).is_dir()), None)


def stand_alone(kustomization: Any, path: str, variables: dict[str, str]) -> Any:
    spec = {**kustomization["spec"], "path": path, "sourceRef": {"kind": "GitRepository", "name": "probe"}}
    if "postBuild" in spec:
        spec["postBuild"] = {"substitute": {**variables, **spec["postBuild"].get("substitute", {})}}
    metadata = {key: kustomization["metadata"][key] for key in ("name", "namespace")}
    return {**kustomization, "metadata": metadata, "spec": spec}


def by_identity(resources: list[Any]) -> dict[str, Any]:
    return {f"{r['kind']} {r['metadata'].get('namespace')}/{r['metadata']['name']}": r for r in resources}


def fault(foresail: Path, root: Path, probe: Any) -> str | None:
    """Empty if both agree, and none if the case is left out."""
    name, namespace = probe["metadata"]["name"], probe["metadata"]["namespace"]
    file = root / "probe" / "kustomization-under-test.yaml"
    file.write_text(json.dumps(probe))
    everything = build(foresail, root, "probe")["kustomizations"]
    ours = next(built for built in everything if (built["namespace"], built["name"]) == (namespace, name))
    if ours["status"] == "skipped":
        return None
    path = root / probe["spec"]["path"]
    command = ["flux", "build", "kustomization", name, "-n", namespace, "--path", path, "--kustomization-file", file]
    theirs = subprocess.run([*map(str, command), "--dry-run"], capture_output=True, text=True, check=False)
    if theirs.returncode or ours["status"] == "failed":
        both_fail = theirs.returncode and ours["status"] == "failed"
        return "" if both_fail else f"only one fails: {theirs.stderr}{ours['message']}"
    found = differences(by_identity(documents(theirs.stdout)), by_identity(ours["resources"]))
    return next((str(each) for each in found if each.found != MASK and each.place[1:2] != ("sops",)), "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=Path("target/release/foresail"))
    parser.add_argument("--corpus", type=Path, default=os.environ.get("FORESAIL_CORPUS"), help="or FORESAIL_CORPUS")
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("name the corpus with --corpus or FORESAIL_CORPUS")
    foresail, results = options.bin.resolve(), []
    for row in csv.DictReader((options.corpus / "repos.tsv").read_text().splitlines(), delimiter="\t"):
        # flux edits files while it builds.
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(shutil.copytree(options.corpus / "repos" / row["name"], Path(scratch, "repo"), symlinks=True))
            texts = [file.read_text(errors="replace") for file in root.rglob("*.y*ml") if file.is_file()]
            variables = {name: f"v-{name.lower()}" for text in texts for name in VARIABLE.findall(text)}
            found = list(kustomizations(foresail, root, row["entry"]))
            (root / "probe").mkdir()
            if (ignored := root / ".sourceignore").exists():
                ignored.write_text(ignored.read_text() + "\n!/probe/\n")
            for kustomization in found:
                folder = folder_of(root, kustomization)
                path = folder and str(folder.relative_to(root))
                results.append(fault(foresail, root, stand_alone(kustomization, path, variables)) if path else None)
                if results[-1]:
                    print(f"FAIL {row['name']} {kustomization['metadata']['name']}: {results[-1]}", flush=True)
    passed, left_out = results.count(""), results.count(None)
    print(f"{passed} passed, {len(results) - passed - left_out} failed, {left_out} left out")
    return 0 if passed and passed + left_out == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
