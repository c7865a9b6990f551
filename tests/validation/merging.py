"""Merges the schemas of several minor versions into one, and writes it."""

import json
from pathlib import Path

from apiserver import Object


def merged(tables: dict[int, Object]) -> Object:
    """Each name of any version's table, with the versions that have it if not all do."""
    result = {}
    for name in sorted({name for table in tables.values() for name in table}):
        having = {minor: table[name] for minor, table in tables.items() if name in table}
        result[name] = merged_schema(having)
        if min(having) > min(tables):
            result[name]["x-since"] = min(having)
        if max(having) < max(tables):
            result[name]["x-until"] = max(having)
    return result


def merged_schema(versions: dict[int, Object]) -> Object:
    """The newest version's, with every field and every value of an enum that any version has."""
    newest = versions[max(versions)]
    result = dict(newest)
    if values := [value for schema in versions.values() for value in schema.get("enum", [])]:
        result["enum"] = list(dict.fromkeys(values))
    # What an older version doesn't require, a cluster may lack.
    if "required" in newest:
        having = [schema.get("required", []) for schema in versions.values()]
        result["required"] = [name for name in newest["required"] if all(name in each for each in having)]
    # Published OpenAPI has no defaults, so the servers speak for it.
    if any(schema.get("default") == {} for schema in versions.values()) and "$ref" in newest:
        result["default"] = {}
    if "properties" in newest:
        result["properties"] = merged({minor: schema.get("properties", {}) for minor, schema in versions.items()})
    for key in ("items", "additionalProperties"):
        if isinstance(newest.get(key), dict):
            result[key] = merged_schema({minor: schema[key] for minor, schema in versions.items() if key in schema})
    return result


def write_table(path: Path, table: Object) -> None:
    """One name and its schema on each line, so that only the lines in use are parsed."""
    lines = [f"{name}\t{json.dumps(schema, separators=(',', ':'), sort_keys=True)}\n" for name, schema in table.items()]
    path.write_text("".join(lines))
