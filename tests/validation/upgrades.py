#!/usr/bin/env python3
"""Does `foresail diff` foretell what a real chart upgrade does to a real cluster?

upgrades.jsonl in the corpus records what happened when helm installed an earlier version of a chart on a
kube-apiserver, and then upgraded it as helm-controller does by default. This replays each as a diff. It is right if:

- there is an error exactly when the upgrade was refused;
- every object that was created or deleted is listed so, and nothing else is;
- every object whose content changed (labels and annotations aside) shows such a field, or a risk names it;
- what Helm never sends (a chart's crds/, a kept object) is not listed, or is listed with `"applied": false`.

Hooks were not run, and are passed over.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from apiserver import PROJECT, Object, documents


def name_of(item: Object) -> str:
    return f"{item['kind']}/{item.get('name') or item['metadata'].get('name')}"


def open_crd(api_version: str, kind: str) -> Object:
    """Stands for a CRD that another chart would bring, such as ServiceMonitor's. It takes any object."""
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = kind.lower() + "s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
        },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def foretold(binary: str, corpus: Path, case: Object, root: Path) -> Object:
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    values = (documents((corpus / case["values"]).read_text()) or [{}])[0] if case["values"] else {}
    release = {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": "rel", "namespace": case["namespace"]},
        "spec": {
            "interval": "5m",
            "chart": {"spec": {"chart": f"./charts/{case['chart']}", "sourceRef": source}},
            "values": values,
        },
    }
    for side in "before", "after":
        (root / side / "cluster").mkdir(parents=True)
        (root / side / "cluster/release.yaml").write_text(json.dumps(release, indent=1))
        (root / side / "cluster/crds.yaml").write_text(
            "".join(f"---\n{json.dumps(open_crd(*kind))}\n" for kind in case["foreign"])
        )
    with tarfile.open(corpus / "earlier" / case["from"]) as archive:
        archive.extractall(root / "before/charts", filter="data")
    shutil.copytree(
        corpus / "charts" / case["chart"], root / "after/charts" / case["chart"], copy_function=shutil.copyfile
    )
    sides = ["--repo", str(root / "after"), "--base-dir", str(root / "before")]
    done = subprocess.run(
        [binary, "diff", "cluster", *sides, "--offline", "--kube-version", "1.34.3", "--format", "json"],
        capture_output=True,
        text=True,
        check=False,
    )
    diff: Object = json.loads(done.stdout)
    return diff


def faults(case: Object, diff: Object) -> Iterator[str]:
    risks = [risk for change in diff["changes"] for risk in change["risks"]]
    errors = [note["message"] for note in risks + diff["diagnostics"] if note["severity"] == "error"]
    if case["refusal"] or errors:
        if not errors:
            yield f"missed a refusal (verdict {diff['verdict']}): {case['refusal'][-200:]}"
        if not case["refusal"]:
            yield f"false alarm: {errors[0][:200]}"
        return
    listed = [item for change in diff["changes"] for item in change["resources"] if item.get("applied", True)]
    listed = [item for item in listed if name_of(item) not in case["hooks"]]
    for change, happened in ("added", "created"), ("removed", "deleted"):
        said = {name_of(item) for item in listed if item["change"] == change}
        yield from (
            f"{name} was {happened}, and is not listed so"
            for name in sorted(set(case[happened]) - said - set(case["hooks"]))
        )
        yield from (
            f"{name} is listed as {change}, and was not {happened}" for name in sorted(said - set(case[happened]))
        )
    changed = {name_of(item): item for item in listed if item["change"] == "changed"}
    yield from (
        f"{name} is listed as changed, and Helm left it alone" for name in sorted(changed.keys() - set(case["sent"]))
    )
    for name in sorted(set(case["changed"]) - set(case["hooks"])):
        fields = changed.get(name, {}).get("fields", [])
        is_shown = any(not re.search(r"(^|\.)(labels|annotations)\b", field["path"]) for field in fields)
        if not is_shown and not any(
            name.split("/")[1] in risk["message"] and risk["code"] != "restart" for risk in risks
        ):
            yield f"{name} changed, and that is not shown"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", default=str(PROJECT / "target/release/foresail"))
    parser.add_argument("--only", default="", help="just the upgrades whose archive's name holds this")
    options = parser.parse_args()
    corpus = Path(os.environ["FORESAIL_CORPUS"])
    recorded = map(json.loads, (corpus / "upgrades.jsonl").read_text().splitlines())
    cases = [case for case in recorded if options.only in case["from"]]

    def judge(case: Object) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            return list(faults(case, foretold(options.bin, corpus, case, Path(scratch))))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        wrong = [(case, found) for case, found in zip(cases, pool.map(judge, cases), strict=True) if found]
    for case, found in wrong:
        print(f"{case['from']} {case['values'] or '-'}: {'; '.join(found[:3])}")
    print(f"{len(cases) - len(wrong)} passed, {len(wrong)} failed")
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
