#!/usr/bin/env python3
"""Adds to the table of Flux's schemas what the announcement of Flux 2.10 describes.

Its CRDs were not at hand, so the additions are as lax as the announcement is short. Run alone, it amends the table in
place; `flux_schemas.py` calls it for a table that ends with 2.9.
"""

import copy
import json

from apiserver import PROJECT, Object
from merging import write_table

TABLE = PROJECT / "crates/foresail-validate/src/custom/flux.tsv"
MINOR = 10
TEXT = {"type": "string", "x-since": MINOR}
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True, "x-since": MINOR}


def spec_of(line: Object) -> Object:
    spec: Object = line["schema"]["openAPIV3Schema"]["properties"]["spec"]
    return spec


def add_inline_source(release: Object, repository: Object) -> None:
    chart = release["properties"]["chart"]["properties"]
    chart["kind"] = {**TEXT, "enum": ["HelmChart", "OCIRepository"]}
    # What is required depends on `kind`, which foresail-flux has a rule for.
    chart["spec"].pop("required", None)
    pairs = [(chart["spec"], repository), (chart["spec"]["properties"]["verify"], repository["properties"]["verify"])]
    for own, other in pairs:
        for name, field in other["properties"].items():
            lax = {key: value for key, value in field.items() if key != "default"}
            own["properties"].setdefault(name, {**lax, "x-since": MINOR})


def amend(lines: Object) -> None:
    add_inline_source(
        spec_of(lines["helm.toolkit.fluxcd.io/v2 HelmRelease"]),
        spec_of(lines["source.toolkit.fluxcd.io/v1 OCIRepository"]),
    )
    generator = spec_of(lines["source.extensions.fluxcd.io/v1beta1 ArtifactGenerator"])["properties"]
    generator["artifacts"]["items"]["properties"]["namespace"] = TEXT
    generator.update(serviceAccountName=TEXT, managedNamespaces=ANYTHING)
    spec_of(lines["image.toolkit.fluxcd.io/v1 ImageUpdateAutomation"])["properties"]["policyChangeDelay"] = TEXT
    for kind, dropped in (("Alert", "summary"), ("Provider", "interval")):
        line = copy.deepcopy(lines[f"notification.toolkit.fluxcd.io/v1beta3 {kind}"])
        del spec_of(line)["properties"][dropped]
        lines[f"notification.toolkit.fluxcd.io/v1 {kind}"] = {**line, "name": "v1", "x-since": MINOR}


def main() -> None:
    pairs = (line.split("\t") for line in TABLE.read_text().splitlines())
    lines = {name: json.loads(schema) for name, schema in pairs}
    amend(lines)
    write_table(TABLE, dict(sorted(lines.items())))


if __name__ == "__main__":
    main()
