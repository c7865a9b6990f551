#!/usr/bin/env python3
"""Writes each target's first inputs to fuzz/corpus, from the project's vectors."""

import hashlib
import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
VECTORS = HERE.parent / "fixtures/vectors"
INDEX = """apiVersion: v1
entries:
  a:
  - notes: |
      web:
    urls: &urls [a]
    version: 1.0.0
    created: "2024-01-01T00:00:00Z"
  "web":
  - {urls: *urls, version: 3.0.0, digest: abc}
generated: now
"""


def recorded(name: str, field: str) -> Iterator[bytes]:
    for line in (VECTORS / name).read_text().split("\n"):
        value = json.loads(line).get(field) if line else None
        if value is not None:
            yield (value if isinstance(value, str) else json.dumps(value)).encode(errors="replace")


def archive(form: int) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=form) as tar:
        for name in ["web/Chart.yaml", "web/" + "long/" * 25 + "name"]:
            entry = tarfile.TarInfo(name)
            entry.size = 4
            tar.addfile(entry, io.BytesIO(b"a: b"))
    return packed.getvalue()[:4096]


def main() -> None:
    seeds = {
        "yaml": [
            *recorded("yaml.jsonl", "yaml"),
            *recorded("yaml.jsonl", "json"),
            *recorded("yaml-random.jsonl", "text"),
        ],
        "template": list(recorded("template.jsonl", "template")),
        "archive": [archive(form) for form in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT)],
        "index": [INDEX.encode(), json.dumps({"entries": {"web": [{"version": "1", "urls": ["u"]}]}}).encode()],
        "patches": [path.read_bytes() for path in (VECTORS / "kustomize").iterdir()],
    }
    for target, inputs in seeds.items():
        folder = HERE / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for content in inputs:
            (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main()
