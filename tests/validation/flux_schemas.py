#!/usr/bin/env python3
"""Makes the schemas of Flux's kinds that foresail-validate embeds, from the CRDs of its releases.

Each folder is named for a release, such as `v2.8.8`, and has its manifests: the content of the release's
`manifests.tar.gz`, or what `flux install --export` prints. Descriptions and `status` are left out.
"""

import argparse
from pathlib import Path
from typing import Any

from apiserver import Object, documents
from flux_announced import MINOR, TABLE, amend
from merging import merged, write_table

# flux-operator patches these into the kinds that Alerts and Receivers may name.
OPERATOR_KINDS = ["FluxInstance", "ResourceSet", "ResourceSetInputProvider"]


def reduced(schema: Object) -> Object:
    kept = {key: value for key, value in schema.items() if key != "description"}
    if "properties" in schema:
        kept["properties"] = {name: reduced(field) for name, field in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            kept[key] = reduced(schema[key])
    return kept


def served(folder: Path) -> dict[str, tuple[Object, Object]]:
    """The `spec` of the CRD and the version in it, for each `apiVersion kind`."""
    objects: list[Any] = [item for file in sorted(folder.glob("*.yaml")) for item in documents(file.read_text())]
    specs = [item["spec"] for item in objects if item.get("kind") == "CustomResourceDefinition"]
    return {
        f"{spec['group']}/{version['name']} {spec['names']['kind']}": (spec, version)
        for spec in specs
        for version in spec["versions"]
        if version["served"]
    }


def schema_of(version: Object) -> Object:
    schema = reduced(version["schema"]["openAPIV3Schema"])
    schema["properties"]["status"] = {"x-kubernetes-preserve-unknown-fields": True}
    spec = schema["properties"]["spec"].get("properties", {})
    for references in (spec[name] for name in ("eventSources", "resources") if name in spec):
        references["items"]["properties"]["kind"]["enum"] += OPERATOR_KINDS
    return schema


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="the last patch release of each minor version")
    releases = {int(folder.name.split(".")[1]): served(folder) for folder in parser.parse_args().folders}
    tables = {minor: {name: schema_of(each[1]) for name, each in kinds.items()} for minor, kinds in releases.items()}
    newest = {name: each for _, kinds in sorted(releases.items()) for name, each in kinds.items()}
    lines = {}
    for name, schema in merged(tables).items():
        spec, version = newest[name]
        lines[name] = {
            "name": version["name"],
            "names": {"plural": spec["names"]["plural"]},
            "scope": spec["scope"],
            "subresources": version.get("subresources", {}),
            **{key: schema.pop(key) for key in ("x-since", "x-until") if key in schema},
            "schema": {"openAPIV3Schema": schema},
        }
    if max(releases) < MINOR:
        amend(lines)
    write_table(TABLE, dict(sorted(lines.items())))


if __name__ == "__main__":
    main()
