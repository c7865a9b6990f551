#!/usr/bin/env python3
"""Records the names and types that GitLab's API description gives the requests that foresail makes.

The description is GitLab's, under CC BY-SA 4.0.
The stand-in of the end-to-end tests holds every request and reply to the record.
Usage: record_gitlab.py DESCRIPTION      That is doc/api/openapi/openapi_v3.yaml of GitLab's repository.
"""

import json
import sys
from pathlib import Path
from typing import Any

import yaml

RECORD = Path(__file__).resolve().parents[2] / "fixtures/vectors/gitlab-api.jsonl"
MERGE_REQUEST = ["iid", "sha", "labels", "web_url", "diff_refs", "source_project_id", "target_project_id"]
NOTE = ["id", "type", "body", "author"]
# Each with the fields of its reply that the stand-in gives.
OPERATIONS = {
    "GET user": ["username"],
    "GET projects/{id}/merge_requests": MERGE_REQUEST,
    "POST projects/{id}/merge_requests": MERGE_REQUEST,
    "GET projects/{id}/merge_requests/{merge_request_iid}": MERGE_REQUEST,
    "PUT projects/{id}/merge_requests/{merge_request_iid}": MERGE_REQUEST,
    "GET projects/{id}/merge_requests/{merge_request_iid}/diffs": ["old_path", "new_path", "diff"],
    "GET projects/{id}/merge_requests/{noteable_id}/notes": NOTE,
    "POST projects/{id}/merge_requests/{noteable_id}/notes": NOTE,
    "PUT projects/{id}/merge_requests/{noteable_id}/notes/{note_id}": NOTE,
    "POST projects/{id}/merge_requests/{noteable_id}/discussions": ["id"],
    "GET projects/{id}/repository/branches/{branch}": ["commit"],
    "POST projects/{id}/repository/commits": ["id"],
    "GET projects/{id}/repository/files/{file_path}": [],
}


def outline(description: Any, schema: Any, depth: int = 2) -> dict[str, Any]:
    """A JSON Schema of types alone, which allows no other field."""
    while "$ref" in schema:
        schema = description["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]]
    kept = {key: schema[key] for key in ("type", "enum", "required") if key in schema}
    if "items" in schema:
        kept["items"] = outline(description, schema["items"], depth)
    if "properties" in schema and depth:
        kept["properties"] = {name: outline(description, it, depth - 1) for name, it in schema["properties"].items()}
        kept["additionalProperties"] = False
    return kept


def record(description: Any, name: str, fields: list[str]) -> dict[str, Any]:
    method, path = name.split()
    operation = description["paths"][f"/api/v4/{path}"][method.lower()]
    query = [parameter for parameter in operation.get("parameters", []) if parameter["in"] == "query"]
    found: dict[str, Any] = {"operation": name, "query": {it["name"]: it["schema"].get("enum") for it in query}}
    if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
        found["body"] = outline(description, body["schema"])
    replies = (reply.get("content", {}).get("application/json") for reply in operation["responses"].values())
    if reply := next(filter(None, replies), None):
        # Some releases describe a list as one of its items.
        item = outline(description, reply["schema"].get("items", reply["schema"]))
        found["reply"] = item | {"properties": {key: it for key, it in item["properties"].items() if key in fields}}
        found["reply"].pop("required", None)
    return found


def main() -> None:
    description = yaml.load(Path(sys.argv[1]).read_text(), yaml.CSafeLoader)
    lines = (
        json.dumps(record(description, name, fields), separators=(",", ":")) for name, fields in OPERATIONS.items()
    )
    RECORD.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
