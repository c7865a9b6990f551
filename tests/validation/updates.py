#!/usr/bin/env python3
"""Does `foresail diff` give an error exactly when the real API server refuses an update?

Each case draws an object of fixtures/validation/updates.yml with a few seeded edits, and has a throwaway kube-apiserver
hold it. A few more edits go to the server as a dry run of a server-side apply, and to foresail as a release's upgrade.

Exit status 1 if the two disagree on any case.
"""

import argparse
import copy
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from apiserver import PROJECT, RELEASES, Object, Server, documents, enter_cluster

CHART = {
    "Chart.yaml": "{apiVersion: v2, name: one, version: 1.0.0}",
    "templates/object.yaml": "{{ .Values.object }}",
}


class Case(NamedTuple):
    old: Object
    new: Object
    refusal: str | None


def edited(item: Object, fields: Object, count: int, draw: random.Random) -> Object:
    item = copy.deepcopy(item)
    for path in draw.sample(sorted(fields), min(count, len(fields))):
        *steps, last = path.split(".")
        place: Any = item
        for step in steps:
            place = place[int(step) if step.isdigit() else step]
        value = copy.deepcopy(draw.choice(fields[path]))
        if value is None:
            place.pop(last, None)
        else:
            place[last] = value
    return item


def named(item: Object, number: int) -> Object:
    if item["kind"] != "CustomResourceDefinition":
        return item | {"metadata": {"name": f"n{number}"}}
    group = f"n{number}.example"
    return item | {"metadata": {"name": f"things.{group}"}, "spec": item["spec"] | {"group": group}}


def draw_cases(server: Server, kinds: list[Object], count: int, draw: random.Random) -> list[Case]:
    cases: list[Case] = []
    while len(cases) < count:
        kind = draw.choice(kinds)
        old = edited(named(kind["object"], len(cases)), kind["fields"], draw.randrange(3), draw)
        new = edited(old, kind["fields"], draw.randrange(1, 3), draw)
        if old == new or server.apply(old, dry_run=False).refusal is not None:
            continue
        if old["kind"] == "CustomResourceDefinition":
            served = next(version["name"] for version in old["spec"]["versions"] if version["served"])
            server.await_kind(f"{old['spec']['group']}/{served}", "Thing")
        cases.append(Case(old, new, server.apply(new, dry_run=True).refusal))
    return cases


def write_side(root: Path, objects: list[Object], definitions: list[Object]) -> None:
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    chart = {"spec": {"chart": "chart", "sourceRef": source}}
    releases = [
        {
            "apiVersion": "helm.toolkit.fluxcd.io/v2",
            "kind": "HelmRelease",
            "metadata": {"name": f"n{number}", "namespace": "default"},
            "spec": {"interval": "1h", "chart": chart, "values": {"object": json.dumps(item)}},
        }
        for number, item in enumerate(objects)
    ]
    files = {f"chart/{name}": text for name, text in CHART.items()}
    files["cluster/all.yaml"] = "".join(f"---\n{json.dumps(item)}\n" for item in definitions + releases)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def foretold(binary: Path, cases: list[Case], definitions: list[Object]) -> dict[str, str]:
    """The first error of each release that has one."""
    with tempfile.TemporaryDirectory() as scratch:
        before, after = Path(scratch, "before"), Path(scratch, "after")
        write_side(before, [case.old for case in cases], definitions)
        write_side(after, [case.new for case in cases], definitions)
        flags = ["--offline", "--kube-version", RELEASES[max(RELEASES)], "--format", "json"]
        command = [str(binary), "diff", "cluster", "--repo", str(after), "--base-dir", str(before), *flags]
        diff = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    found = [(change["name"], risk) for change in diff["changes"] for risk in change["risks"]]
    for problem in diff["diagnostics"]:
        found += [(chain[-1].split("/")[-1], problem) for chain in [problem["chain"], *problem.get("alsoIn", [])]]
    return {name: finding["message"] for name, finding in reversed(found) if finding["severity"] == "error"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=PROJECT / "target/release/foresail")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=600)
    options = parser.parse_args()
    enter_cluster(max(RELEASES))
    server = Server()
    (kinds,) = documents((PROJECT / "fixtures/validation/updates.yml").read_text())
    definitions = [kind["definition"] for kind in kinds if "definition" in kind]
    if not all(server.install(definition) for definition in definitions):
        sys.exit("the server refuses a CRD of the fixture")
    cases = draw_cases(server, kinds, options.count, random.Random(options.seed))
    errors = foretold(options.bin, cases, definitions)
    wrong = 0
    for number, case in enumerate(cases):
        error = errors.get(f"n{number}")
        if (error is None) != (case.refusal is None):
            wrong += 1
            print(f"{'missed' if error is None else 'false alarm'}: {error or case.refusal}"[:300])
            print(f"  from {json.dumps(case.old)}\n  to   {json.dumps(case.new)}")
    refused = sum(case.refusal is not None for case in cases)
    print(f"{len(cases)} updates, of which the server refuses {refused}; foresail disagrees on {wrong}")
    return 1 if wrong or not 0 < refused < len(cases) else 0


if __name__ == "__main__":
    sys.exit(main())
