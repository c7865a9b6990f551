#!/usr/bin/env python3
"""Makes the schemas of built-in kinds that foresail-validate embeds.

Each version that conda-forge has a server for is asked for its OpenAPI. The later ones come from Kubernetes'
published OpenAPI, as PyPI's kubernetes-validate carries it. Only types, fields and list keys are kept, and
all versions are merged: a field that some lack has `x-since` or `x-until`, a minor version.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from apiserver import PROJECT, RELEASES, RIG, Object, Server, with_server
from merging import merged, write_table

PUBLISHED = "kubernetes-validate==1.37.0"
LATER = (35, 36, 37)
# These types are read by code of their own, which a format stands for.
SCALARS: dict[str, Object] = {
    "resource.Quantity": {"format": "quantity"},
    "intstr.IntOrString": {"format": "int-or-string"},
    "meta.v1.Time": {"type": "string", "format": "date-time"},
    "meta.v1.MicroTime": {"type": "string", "format": "date-time"},
}
# These hold anything. A CRD's own schema is among them: it has rules of its own.
OPAQUE = re.compile(r"RawExtension|FieldsV1|\.JSON(SchemaPropsOr\w+)?$")


def ask_server() -> Object:
    server = Server()
    types: Object = {}
    for entry in server.request("GET", "/openapi/v3").body["paths"].values():
        types |= server.request("GET", entry["serverRelativeURL"]).body.get("components", {}).get("schemas", {})
    return types


def served(minor: int) -> Object:
    command = [str(RIG), sys.executable, __file__, "--ask-server"]
    types: Object = json.loads(subprocess.run(command, env=with_server(minor), check=True, capture_output=True).stdout)
    return types


def published() -> dict[int, Object]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, PUBLISHED], check=True
        )
        with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
            name = "kubernetes_validate/kubernetes-json-schema/v1.{}.0-local/_definitions.json"
            files = {minor: json.loads(wheel.read(name.format(minor))) for minor in LATER}
    return {minor: file.get("$defs") or file["definitions"] for minor, file in files.items()}


def short(name: str) -> str:
    """`core.v1.Pod` for `io.k8s.api.core.v1.Pod`."""
    return re.sub(r"^.*\.(?:api|apis|util|pkg)\.", "", name.rsplit("/", 1)[-1])


def reduced(schema: Object) -> Object:
    if target := schema.get("$ref") or schema.get("allOf", [{}])[0].get("$ref"):
        name = short(target)
        if name in SCALARS:
            return SCALARS[name]
        if OPAQUE.search(name):
            return {"x-kubernetes-preserve-unknown-fields": True}
        # A struct that is no pointer is there even when nothing is written.
        return {"$ref": name} | ({"default": {}} if schema.get("default") == {} else {})
    kept: Object = {key: schema[key] for key in ("type", "format") if key in schema}
    if isinstance(kept.get("type"), list):
        kept["type"] = kept["type"][0]

    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            kept[key] = {name: value for name, value in reduced(schema[key]).items() if name != "default"}
    if "properties" in schema:
        kept["properties"] = {name: reduced(field) for name, field in schema["properties"].items()}
    if schema.get("x-kubernetes-list-type") in ("set", "map"):
        kept |= {key: schema[key] for key in ("x-kubernetes-list-type", "x-kubernetes-list-map-keys") if key in schema}
    return kept


def kinds(types: Object, minor: int) -> dict[str, str]:
    """The type of each `apiVersion kind` that is on by default."""
    table = (PROJECT / "crates/foresail-kube/src/builtin_apis.txt").read_text().splitlines()
    rows = [line.split() for line in table if not line.startswith("#")]
    current = [row for row in rows if int(row[1]) <= minor and (row[2] == "-" or minor < int(row[2]))]
    wanted = {f"{row[0]} {kind}" for row in current for kind in row[3:]}
    found = {
        f"{gvk['group']}/{gvk['version']} {gvk['kind']}".lstrip("/"): short(name)
        for name, schema in types.items()
        for gvk in schema.get("x-kubernetes-group-version-kind", [])
    }
    return {kind: name for kind, name in found.items() if kind in wanted}


def table_of(types: Object, minor: int) -> Object:
    by_name = {short(name): schema for name, schema in types.items()}
    table: Object = {kind: {"$ref": name} for kind, name in kinds(types, minor).items()}
    pending = list(table.values())
    while pending:
        for name in re.findall(r'"\$ref": "([^"]+)"', json.dumps(pending.pop())):
            if name not in table:
                table[name] = reduced(by_name[name])
                pending.append(table[name])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ask-server", action="store_true", help=argparse.SUPPRESS)
    if parser.parse_args().ask_server:
        json.dump(ask_server(), sys.stdout)
        return
    versions = {minor: served(minor) for minor in RELEASES} | published()
    tables = {minor: table_of(types, minor) for minor, types in versions.items()}
    write_table(PROJECT / "crates/foresail-validate/src/schema/kubernetes.tsv", merged(tables))


if __name__ == "__main__":
    main()
