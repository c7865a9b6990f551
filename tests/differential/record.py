#!/usr/bin/env python3
"""Writes the answers of the real helm and kustomize into fixtures/vectors/, for the tests that need neither.

To add a case, append a line with only its inputs to a .jsonl file, or add a tree under charts/ or kustomize/ in which
a line `-- path --` starts each file. Then run this.
"""

import argparse
import base64
import json
import re
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from programs import Files, ask
from yaml_text import awkward, damaged

Vector = dict[str, Any]

VECTORS = Path(__file__).resolve().parents[2] / "fixtures/vectors"
RANDOM_YAML_SEEDS = range(200)
PRINT_VALUES = "{{ toJson .Values }}"
PROBE = """apiVersion: v1
kind: ConfigMap
metadata:
  name: probe
data:
  out: {{ include "probe" . | b64enc | quote }}
"""
READ_AND_WRITE = """{{- range .Files.Get "inputs.json" | fromJsonArray }}
{{- if hasKey . "text" }}{{ $_ := set . "fromYaml" (fromYaml .text) }}
{{- else }}{{ $_ := set . "toYaml" (toYaml .value) }}{{ $_ := set . "toYamlPretty" (toYamlPretty .value) }}{{ end }}
{{- toJson . }}
{{ end }}"""


class RefusedError(Exception):
    pass


def probe(body: str, defaults: str = "", more: Files | None = None) -> str:
    """What helm makes of `body` in a chart with these default values."""
    chart = {
        "chart/Chart.yaml": "apiVersion: v2\nname: probe\nversion: 0.1.0\n",
        "chart/values.yaml": defaults,
        "chart/templates/_probe.tpl": '{{define "probe"}}' + body + "{{end}}",
        "chart/templates/probe.yaml": PROBE,
    }
    answer = ask(chart | (more or {}))
    if answer.status:
        raise RefusedError(re.sub(r"^Error: |\s*Use --debug flag .*$", "", answer.message))
    return base64.b64decode(answer.output.split('out: "')[1].split('"')[0]).decode(errors="replace")


# For each file: the field that holds the answer, and how to get it.
LINES: dict[str, tuple[str, Callable[[Vector], Any]]] = {
    "template.jsonl": ("output", lambda case: probe(case["template"], json.dumps(case["values"], ensure_ascii=False))),
    "yaml.jsonl": ("json", lambda case: json.loads(probe(PRINT_VALUES, case["yaml"]))),
    "strvals.jsonl": ("values", lambda case: json.loads(probe(PRINT_VALUES, more={case["flag"]: case["arg"] + "\n"}))),
    "semver.jsonl": (
        "matches",
        lambda case: probe("{{ semverCompare .Values.constraint .Values.version }}", json.dumps(case)) == "true",
    ),
}


def record_line(line: str, field: str, answer: Callable[[Vector], Any], again: bool) -> str:
    case = json.loads(line)
    inputs = {key: value for key, value in case.items() if key not in (field, "error")}
    if inputs != case and not again:
        return line
    try:
        return json.dumps(inputs | {field: answer(inputs)})
    except RefusedError as refusal:
        return json.dumps(inputs | {"error": str(refusal)})


def record_tree(file: Path, again: bool) -> None:
    tree, *answered = re.split(r"^-- (?:output|refused) --\n", file.read_bytes().decode(), flags=re.MULTILINE)
    if again or not answered:
        parts = re.split(r"^-- (.+) --\n", tree, flags=re.MULTILINE)
        answer = ask(dict(zip(parts[1::2], parts[2::2], strict=True)))
        file.write_bytes((tree + ("-- refused --\n" if answer.status else "-- output --\n" + answer.output)).encode())


def record_random_yaml() -> None:
    inputs = [{"text": damaged(Random(seed))} for seed in RANDOM_YAML_SEEDS]
    inputs += [{"value": awkward(Random(seed))} for seed in RANDOM_YAML_SEEDS]
    answers = probe(READ_AND_WRITE, more={"chart/inputs.json": json.dumps(inputs)})
    (VECTORS / "yaml-random.jsonl").write_bytes(answers.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--again", action="store_true", help="also replace the answers that are there")
    again = parser.parse_args().again
    for name, (field, answer) in LINES.items():
        lines = [record_line(line, field, answer, again) for line in (VECTORS / name).read_text().splitlines()]
        (VECTORS / name).write_text("".join(line + "\n" for line in lines))
    for file in [*VECTORS.glob("charts/*.txt"), *VECTORS.glob("kustomize/*.txt")]:
        record_tree(file, again)
    if again:
        record_random_yaml()


if __name__ == "__main__":
    main()
