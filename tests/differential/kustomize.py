#!/usr/bin/env python3
"""Builds seeded random kustomizations with foresail and with the real kustomize, and compares the bytes.

Usage: kustomize.py --bin target/release/foresail [--cases 200] [--seed 0] [SUITE...]
`builds` varies patches and transformers, `reading` damages YAML text, and `writing` prints awkward strings and numbers.
With --record, it instead writes the real programs' answers into fixtures/vectors/, for the plain tests.
A case that differs is printed, and kept under --keep. The exit status is 1 if there is one.
"""

import argparse
import base64
import difflib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

Files = dict[str, str]
Object = dict[str, Any]


@dataclass(frozen=True)
class Raw:
    """A scalar that is written as it stands."""

    text: str


def dump(value: Any, indent: str = "") -> str:
    """Block YAML, as it follows a key's colon or an item's dash."""
    if isinstance(value, dict) and value:
        return "".join(f"\n{indent}{key}:{dump(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list) and value:
        return "".join(f"\n{indent}-{dump(item, indent + '  ')}" for item in value)
    return " " + (value.text if isinstance(value, Raw) else json.dumps(value))


def documents(*values: Any) -> str:
    return "\n---".join(dump(value) for value in values).lstrip("\n") + "\n"


NAMES = ["a", "b", "c"]
SCALARS = ["x", "1", '"1"', "1.10", "true", "'true'", "yes", "0644", "null", "~", "", '""', "2024-01-02", "a b", "$(V)"]
API_VERSIONS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "Service": "v1",
    "ConfigMap": "v1",
    "ServiceAccount": "v1",
    "Namespace": "v1",
    "RoleBinding": "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "Widget": "example.com/v1",
}


class Builds:
    """An overlay on a base, with names from so small a pool that they meet."""

    def __init__(self, random: Random) -> None:
        self.random = random
        pool = [(kind, name) for kind in API_VERSIONS for name in NAMES]
        self.ids = [("Deployment", "main"), ("Service", "main"), *random.sample(pool, 7)]
        self.namespace = random.choice([{}, {}, {"namespace": Raw("old")}])

    def some(self, **fields: Any) -> Object:
        return {key: value for key, value in fields.items() if self.random.random() < 0.5}

    def scalar(self) -> Raw:
        return Raw(self.random.choice(SCALARS))

    def name(self) -> Raw:
        return Raw(self.random.choice([*NAMES, "made"]))

    def directed(self, value: Object, patch: bool) -> Object:
        if patch and self.random.random() < 0.15:
            return value | {"$patch": Raw(self.random.choice(["delete", "replace", "merge"]))}
        return value

    def pairs(self, patch: bool) -> Object:
        return self.directed(self.some(p=self.scalar(), q=self.scalar(), r=self.scalar()), patch)

    def keyed(self, key: str, item: Callable[[], Object], patch: bool) -> list[Object]:
        pool: list[Any] = [80, 81, 82] if key.lower().endswith("port") else [Raw(name) for name in NAMES]
        values = self.random.sample(pool, self.random.randint(0, 3))
        items = [self.directed({key: value} | item(), patch) for value in values]
        if patch and self.random.random() < 0.1:
            items.append({"$patch": Raw(self.random.choice(["delete", "replace"]))})
        return items

    def ports(self, key: str, patch: bool) -> list[Object]:
        return self.keyed(key, lambda: self.some(name=self.name(), protocol=self.random.choice(["TCP", "UDP"])), patch)

    def container(self, patch: bool) -> Object:
        return self.some(
            image=self.random.choice(["web", "web:1", "r:5000/web:1", "web:1@sha256:ab", "webs"]),
            args=[Raw(self.random.choice(["$(V)", "$$(V)-$(V)-$(W)$", "x"]))],
            env=self.keyed("name", lambda: self.some(value=self.scalar()), patch),
            envFrom=[{"configMapRef": {"name": self.name()}}],
            ports=self.ports("containerPort", patch),
        )

    def body(self, kind: str, patch: bool) -> Object:
        if kind in ("Deployment", "StatefulSet"):
            pod = {"containers": self.keyed("name", lambda: self.container(patch), patch)} | self.some(
                serviceAccountName=self.name(), nodeSelector=self.pairs(patch), volumes=Raw("")
            )
            replicas = self.some(replicas=self.random.choice([1, "2"]), serviceName=self.name())
            return {"spec": {"template": {"spec": pod}} | replicas}
        if kind == "Service":
            return {"spec": self.some(ports=self.ports("port", patch), selector=self.pairs(patch))}
        if kind.endswith("Binding"):
            account = {"kind": "ServiceAccount", "name": self.random.choice([*NAMES, "default"])}
            subject = account | self.some(namespace=self.random.choice(["old", "default", "one"]))
            role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": self.name()}
            return {"roleRef": role, "subjects": [subject]}
        if kind == "ClusterRole":
            return {"rules": [{"resourceNames": [self.name(), self.name()]}]}
        return {"data": self.pairs(patch)} | self.some(list=[self.pairs(False)], more={"deep": self.pairs(patch)})

    def resource(self, kind: str, name: str, patch: bool = False) -> Object:
        finalizers = self.random.sample(NAMES, 2)
        extras = self.some(labels=self.pairs(patch), annotations=self.pairs(patch), finalizers=finalizers)
        head = {"apiVersion": Raw(API_VERSIONS[kind]), "kind": Raw(kind)}
        return head | {"metadata": {"name": Raw(name)} | self.namespace | extras} | self.body(kind, patch)

    def target(self, kind: str, name: str) -> Object:
        selector = self.random.choice(["", "", "p", "!q", "p in (x,1)", "r!=true"])
        return {"kind": kind, "labelSelector": selector} | self.some(name=self.random.choice([name, "[ab]|main"]))

    def merge_patch(self) -> Object:
        kind, name = self.random.choice(self.ids + self.ids[:2] * 3)
        options = self.some(allowNameChange=True)
        patch = documents(self.resource(kind, name, patch=True))
        return {"patch": patch} | self.some(target=self.target(kind, name), options=options)

    def json_patch(self) -> Object:
        kind, name = self.random.choice(self.ids)
        paths = ["/metadata/annotations/p", "/metadata/labels", "/extra", "/extra/0", "/extra/-", "/extra/-1"]
        operations: list[Object] = [{"op": "add", "path": "/extra", "value": [self.scalar(), self.scalar()]}]
        for _ in range(self.random.randint(0, 2)):
            operation = self.random.choice(["add", "add", "replace", "replace", "remove", "copy", "move"])
            path = self.random.choice(paths)
            value = {"p": self.scalar()} if path.endswith("labels") else self.scalar()
            source = {"from": "/extra/1"} if operation in ("copy", "move") else {"value": value}
            if "from" not in source or not path.endswith("labels"):
                operations.append({"op": operation, "path": path} | source)
        return {"target": {"kind": kind, "name": name}, "patch": documents(operations)}

    def replacement(self) -> Object:
        paths = ["metadata.annotations.p", "metadata.labels.[x.y/z]", "spec.template.spec.containers.[name=a].image"]
        path = self.random.choice([*paths, "spec.extra.0", "spec.template.spec.containers.*.workingDir"])
        options = {"create": True} | self.some(delimiter=":", index=self.random.randint(-1, 2))
        target = {"select": {"kind": "Deployment"}, "fieldPaths": [path], "options": options}
        source = {"kind": "Service", "name": "main"} | self.some(options={"delimiter": "a", "index": 1})
        return {"source": source, "targets": [target | self.some(reject=[{"name": "a"}])]}

    def kustomization(self, level: str, resources: list[str], behavior: str) -> Object:
        image = self.some(newName="new", newTag="2", digest="sha256:cd")
        generator = {"name": "made", "behavior": behavior, "literals": [f"{level}=1", "k='<v>'"]}
        choices: Object = {
            "namespace": level,
            "namePrefix": f"{level}-",
            "nameSuffix": f"-{level}",
            "commonLabels": {"p": level},
            "commonAnnotations": {"q": "1"},
            "labels": [{"pairs": {level: "true"}} | self.some(includeSelectors=True, includeTemplates=True)],
            "images": [{"name": self.random.choice(["web", "r:5000/web", "w.*"])} | image],
            "replicas": [{"name": "main", "count": 3}],
            "patchesJson6902": [self.json_patch()],
            "patchesStrategicMerge": [self.merge_patch()["patch"]],
            "replacements": [self.replacement()],
            "generatorOptions": self.some(disableNameSuffixHash=True, immutable=True, labels={"g": level}),
            "buildMetadata": self.random.sample(["originAnnotations", "transformerAnnotations"], 1),
            "sortOptions": {"order": "fifo"},
        }
        chosen = {key: value for key, value in choices.items() if self.random.random() < 0.2}
        makers = [self.merge_patch] * 3 + [self.json_patch]
        patches = [self.random.choice(makers)() for _ in range(self.random.randint(0, 2))]
        generators = [generator | self.namespace]
        return {"resources": resources, "patches": patches, "configMapGenerator": generators} | chosen

    def files(self) -> Files:
        variables = self.some(vars=[{"name": "V", "objref": {"apiVersion": "v1", "kind": "Service", "name": "main"}}])
        behavior = self.random.choice(["merge", "replace"])
        return {
            "base/all.yaml": documents(*(self.resource(kind, name) for kind, name in self.ids)),
            "base/kustomization.yaml": documents(self.kustomization("one", ["all.yaml"], "create") | variables),
            "kustomization.yaml": documents(self.kustomization("two", ["base"], behavior)),
        }


def one_resource(body: str) -> Files:
    head = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\n"
    return {"kustomization.yaml": "resources: [a.yaml]\n", "a.yaml": head + body}


SAMPLES = [
    "a:\n  b: c d\n    e\n  f:\n  - g\n  - h: i\n    j: k # note\n",
    "a: [b, {c: d, e: [f]}, 'g h',\n  \"i\\n j\"]\nk: {l: , m}\n",
    "a: |\n  b\n   c\n\nd: >-\n  e\n  f\n\n  g\nh: |+\n  i\n\n",
    "a: &x\n  b: 0x1f\nc:\n  <<: *x\n  d: !!str 1.0\ne: *x\n",
    "a:\n- - b\n  - 'c\n\n    d'\n-\n  e: ~\n# note\n? f\n: 2024-01-02\n",
]
DAMAGE = [" ", " ", "  ", "\n", "\n  ", "\r\n", "\t", ": ", "- ", " #", "é", *":-,[]{}'\"\\|>&*?"]


def damaged(random: Random) -> str:
    text = random.choice(SAMPLES)
    for _ in range(random.randint(1, 2)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(["", random.choice(DAMAGE)]) + text[at + random.randint(0, 1) :]
    return text


WORDS = ["a", "word", "x" * 30, "é", "日本", "0", "10", "007", "1.5", "e3", "yes", "null", "~", "2024-01-02", "12:30"]
MARKS = [*" " * 12, "\n", "\n", "\t", "\r", "\x1b", "\xa0", "\u2028", "😀", "---", "<<", *":#-?'\"\\[{,&*!|>%@`_.="]


def awkward(random: Random) -> Any:
    def text(longest: int) -> str:
        marks = random.sample(MARKS, 4)
        return "".join(random.choice(random.choice([WORDS, marks])) for _ in range(random.randint(0, longest)))

    def value(depth: int) -> Any:
        if depth and random.random() < 0.5:
            items = [value(depth - 1) for _ in range(random.randint(0, 4))]
            return items if random.random() < 0.5 else {"k" + text(3) + "k": item for item in items}
        number = round(random.uniform(-9, 9), random.randint(0, 3)) * 10.0 ** random.randint(-9, 22)
        return random.choice([text(2), text(6), text(60), number])

    return value(3) if random.random() < 0.8 else {text(40): value(1)}


def writing(random: Random) -> Files:
    content = json.dumps([awkward(random) for _ in range(50)], ensure_ascii=False)
    return one_resource("data: " + content.replace("\u2028", "\\L") + "\n")


SUITES: dict[str, Callable[[Random], Files]] = {
    "builds": lambda random: Builds(random).files(),
    "reading": lambda random: one_resource(damaged(random)),
    "writing": writing,
}


def run(*command: str | Path) -> tuple[str, str]:
    """What a program printed or that it refused, and its message. Status 1 is a refusal; a crash is no answer."""
    result = subprocess.run(command, capture_output=True, timeout=60, check=False)
    output = result.stdout.decode() if result.returncode == 0 else f"exit status {result.returncode}"
    return output, result.stderr.decode(errors="replace").strip()[-300:]


def write(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())


def kustomize(folder: Path) -> tuple[str, str]:
    return run("kustomize", "build", "--load-restrictor", "LoadRestrictionsNone", folder)


def compare(binary: str, files: Files, folder: Path) -> tuple[bool, list[str]]:
    """Whether kustomize built the files, and the lines of any difference."""
    write(files, folder)
    expected, their_message = kustomize(folder)
    found, our_message = run(binary, "kustomize", folder)
    built = not expected.startswith("exit status")
    if expected == found:
        return built, []
    if not built or found.startswith("exit status"):
        return built, [f"kustomize: {'built' if built else their_message}", f"foresail: {our_message or 'built'}"]
    return built, list(difflib.unified_diff(expected.split("\n"), found.split("\n"), lineterm=""))[2:22]


VECTORS = Path(__file__).resolve().parents[2] / "fixtures/vectors"
PROBE = """{{- $answers := list }}
{{- range .Files.Get "inputs.json" | fromJsonArray }}
{{- if hasKey . "text" }}{{ $_ := set . "fromYaml" (fromYaml .text) }}
{{- else }}{{ $_ := set . "toYaml" (toYaml .value) }}{{ $_ := set . "toYamlPretty" (toYamlPretty .value) }}{{ end }}
{{- $answers = append $answers (toJson .) }}
{{- end }}
answers: {{ join "\\n" $answers | b64enc }}
"""


def record_kustomize() -> None:
    """Each case is a tree in the form of `MemoryTree::from_text`, whose last file is the answer."""
    for case in sorted(VECTORS.glob("kustomize/*.txt")):
        tree = re.split(r"^-- (?:output|refused) --\n", case.read_text(), flags=re.MULTILINE)[0]
        parts = re.split(r"^-- (.+) --\n", tree, flags=re.MULTILINE)
        with tempfile.TemporaryDirectory() as folder:
            write(dict(zip(parts[1::2], parts[2::2], strict=True)), Path(folder))
            output, _ = kustomize(Path(folder))
        case.write_text(tree + ("-- refused --\n" if output.startswith("exit status") else "-- output --\n" + output))


def record_helm(seeds: range) -> None:
    inputs = [{"text": damaged(Random(seed))} for seed in seeds] + [{"value": awkward(Random(seed))} for seed in seeds]
    chart = {"Chart.yaml": "apiVersion: v2\nname: probe\nversion: 1.0.0\n", "templates/probe.yaml": PROBE}
    with tempfile.TemporaryDirectory() as folder:
        write(chart | {"inputs.json": json.dumps(inputs)}, Path(folder))
        output = subprocess.run(["helm", "template", folder], capture_output=True, text=True, check=True).stdout
    (VECTORS / "yaml-random.jsonl").write_bytes(base64.b64decode(output.split("answers: ")[1]) + b"\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--bin")
    mode.add_argument("--record", action="store_true")
    parser.add_argument("--cases", type=int, default=200, help="for each suite")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--keep", type=Path, default=Path("target/differential"))
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.cases)
    if options.record:
        record_kustomize()
        record_helm(seeds)
        return 0
    status = 0
    for suite in options.suites or SUITES:
        built = differed = 0
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                was_built, difference = compare(options.bin, SUITES[suite](Random(seed)), Path(folder))
                built += was_built
                if difference:
                    differed += 1
                    kept = shutil.copytree(folder, options.keep / f"{suite}-{seed}", dirs_exist_ok=True)
                    print(f"== {kept}", *difference, sep="\n")
        print(f"{suite}: {options.cases} cases, {built} built by kustomize, {differed} differ")
        status |= differed > 0 or built == 0
    return status


if __name__ == "__main__":
    sys.exit(main())
