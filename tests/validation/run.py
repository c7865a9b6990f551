#!/usr/bin/env python3
"""Does `foresail check` refuse what the real API server refuses, and nothing else?

Takes the objects that the corpus charts render, those of the corpus's `resources` and those of fixtures/validation,
and makes one seeded slip in each. It also seeds pods, for Pod Security and admission policies. Each case goes to a
throwaway kube-apiserver as a server-side dry run, and to foresail as the only object of a release. Every object is
also tried as it is. The CRDs in use are known to both.

Exit status 1 on any false alarm, on any pod that is judged otherwise, or if less than --least percent of the refused
slips fail `check`.
"""

import argparse
import collections
import copy
import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from apiserver import RELEASES, Object, Server, documents, enter_cluster
from pods import ADMISSION, NAMESPACES, in_namespace, install_admission, seeded_pod
from slips import CLUSTER_S_OWN, OBJECTS, slip

# The name of each of these is part of its meaning, so they can't be renamed for a case.
NAMED_KINDS = ("CustomResourceDefinition", "APIService", "Namespace", "CSIDriver")


class Case(NamedTuple):
    item: Object
    slip: str
    refusal: str | None


def rendered(binary: Path, corpus: Path, version: str) -> Iterator[Object]:
    """Only the raw material, so the quicker renderer will do: the server judges every object."""
    for file in sorted((corpus / "resources").glob("*.yaml")):
        yield from documents(file.read_text())
    rows = csv.DictReader((corpus / "cases.tsv").read_text().splitlines(), delimiter="\t")
    for row in (row for row in rows if re.search(r"^-$|switched-on", row["values"])):
        values = [] if row["values"] == "-" else ["-f", str(corpus / row["values"])]
        chart = str(corpus / "charts" / row["chart"])
        flags = ["--kube-version", version, "--include-crds", "--no-hooks", *values]
        for item in documents(subprocess.check_output([str(binary), "template", "rel", chart, *flags], text=True)):
            if isinstance(item, dict) and item.get("apiVersion") and (item.get("metadata") or {}).get("name"):
                yield item


def install_crds(server: Server, objects: list[Object]) -> list[Object]:
    """The CRDs whose kinds are in use, less their conversion webhooks, which nothing here serves."""
    used = {item["kind"] for item in objects}
    installed: dict[str, Object] = {}
    for item in objects:
        if item["kind"] != "CustomResourceDefinition" or not item["apiVersion"].endswith("/v1"):
            continue
        name = item["metadata"]["name"]
        annotations = item["metadata"].get("annotations") or {}
        approval = {key: value for key, value in annotations.items() if key.startswith("api-approved")}
        spec = {key: value for key, value in item["spec"].items() if key != "conversion"}
        definition = item | {"metadata": {"name": name, "annotations": approval}, "spec": spec}
        if spec["names"]["kind"] in used and name not in installed and server.install(definition):
            installed[name] = definition
    return list(installed.values())


def slip_cases(server: Server, objects: list[Object], count: int, chance: random.Random) -> list[Case]:
    cases: list[Case] = []
    by_kind: dict[str, list[Object]] = collections.defaultdict(list)

    def ask(item: Object, how: str) -> bool:
        reply = server.apply(item, dry_run=True)
        if reply.status in (200, 201, 400, 422, 500) and not CLUSTER_S_OWN.search(reply.refusal or ""):
            cases.append(Case(item, how, reply.refusal))
        return reply.refusal is None

    def renamed(original: Object) -> Object:
        item: Object = json.loads(json.dumps(original))
        item["metadata"]["name"] = f"o{len(cases)}"
        item["metadata"].pop("namespace", None)
        return item

    for item in objects:
        is_usable = item["kind"] not in NAMED_KINDS and server.resource(item) and len(json.dumps(item)) < 60_000
        if is_usable and ask(renamed(item), "as it is"):
            by_kind[item["kind"]].append(item)
    kinds = sorted(by_kind)
    # Common kinds come up more often, but do not crowd out the rare ones; a workload has the most to get wrong.
    weights = [len(by_kind[kind]) ** 0.5 * (3 if "containers" in json.dumps(by_kind[kind][0]) else 1) for kind in kinds]
    wanted = len(cases) + count
    while len(cases) < wanted:
        item = renamed(chance.choice(by_kind[chance.choices(kinds, weights)[0]]))
        if how := slip(item, chance):
            ask(item, how)
    return cases


def pod_cases(server: Server, count: int, chance: random.Random) -> Iterator[Case]:
    install_admission(server)
    for number in range(count):
        namespace = chance.choice(NAMESPACES)
        pod = copy.deepcopy(in_namespace(seeded_pod(chance), namespace))
        pod["metadata"]["name"] = f"p{number}"
        yield Case(pod, f"in {namespace}", server.apply(pod, dry_run=True).refusal)


def write_repository(root: Path, given: list[Object], cases: list[Case]) -> None:
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    releases = [
        {
            "apiVersion": "helm.toolkit.fluxcd.io/v2",
            "kind": "HelmRelease",
            "metadata": {"name": f"case-{number}", "namespace": "default"},
            "spec": {"interval": "5m", "chart": {"spec": {"chart": f"./charts/{number}", "sourceRef": source}}},
        }
        for number in range(len(cases))
    ]
    files = {"cluster/all.yaml": "\n---\n".join(map(json.dumps, given + releases))}
    for number, case in enumerate(cases):
        files[f"charts/{number}/Chart.yaml"] = "{apiVersion: v2, name: case, version: 1.0.0}"
        files[f"charts/{number}/templates/object.yaml"] = '{{ .Files.Get "object.json" }}'
        files[f"charts/{number}/object.json"] = json.dumps(case.item)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


def failures(binary: Path, version: str, given: list[Object], cases: list[Case]) -> dict[int, str]:
    """The first error of each case that `check` fails."""
    with tempfile.TemporaryDirectory() as folder:
        write_repository(Path(folder), given, cases)
        report = f"{folder}/junit.xml"
        flags = ["--repo", folder, "--offline", "--kube-version", version, "--junit", report]
        subprocess.run([str(binary), "check", "cluster", *flags], capture_output=True, check=False)
        named = ((re.search(r"case-(\d+)$", case.get("name", "")), case) for case in ElementTree.parse(report).iter())
        results = {int(found[1]): case for found, case in named if found}
    if len(results) != len(cases):
        sys.exit(f"`check` reported {len(results)} of {len(cases)} releases")
    faults = {
        number: [child for child in case if child.tag in ("failure", "error")] for number, case in results.items()
    }
    return {number: found[0].get("message", "") for number, found in faults.items() if found}


def passes(title: str, cases: list[Case], failed: dict[int, str], least: float) -> bool:
    refused = [number for number, case in enumerate(cases) if case.refusal is not None]
    missed = [number for number in refused if number not in failed]
    alarms = [number for number in sorted(failed) if cases[number].refusal is None]
    for word, numbers in ("missed", missed), ("false alarm", alarms):
        for number in numbers[:25]:
            case = cases[number]
            said = " ".join((case.refusal or failed[number]).split())
            print(f"{word}: {case.item['kind']}, {case.slip}: {said[-220:]}")
    share = 100 * (len(refused) - len(missed)) / len(refused)
    caught = f"caught {len(refused) - len(missed)} of {len(refused)} refused ({share:.1f}%)"
    print(f"{title}: {caught}; {len(alarms)} false alarms in {len(cases) - len(refused)} accepted")
    return not alarms and share >= least


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=Path("target/release/foresail"))
    parser.add_argument("--corpus", type=Path, default=os.environ.get("FORESAIL_CORPUS"), help="or FORESAIL_CORPUS")
    parser.add_argument("--minor", type=int, choices=RELEASES, default=max(RELEASES), help="of Kubernetes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--slips", type=int, default=3000)
    parser.add_argument("--pods", type=int, default=500)
    parser.add_argument("--least", type=float, default=99.0)
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("name the corpus with --corpus or FORESAIL_CORPUS")
    enter_cluster(options.minor)
    server = Server()
    version = RELEASES[options.minor]
    chance = random.Random(options.seed)
    objects = [*rendered(options.bin, options.corpus, version), *OBJECTS]
    crds = install_crds(server, objects)
    slips = slip_cases(server, objects, options.slips, chance)
    pods = list(pod_cases(server, options.pods, chance))
    results = [
        passes("slips", slips, failures(options.bin, version, crds, slips), options.least),
        passes("pods", pods, failures(options.bin, version, ADMISSION, pods), 100),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
