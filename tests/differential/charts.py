"""Random charts: values that meet through subcharts, `--set` arguments, and output that is cut into documents."""

import json
from random import Random
from typing import Any

from programs import SET_FLAGS, Files

Object = dict[str, Any]

KEYS = ["a", "b", "on"]
PRINT_VALUES = "values: {{ toJson .Values }}\n"


def chart(template: str) -> Files:
    return {"chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "chart/templates/a.yaml": template}


class Family:
    """A chart with two levels of subcharts, with keys from so small a pool that they meet."""

    def __init__(self, random: Random) -> None:
        self.random = random

    def some(self, chance: float, **fields: Any) -> Object:
        return {key: value for key, value in fields.items() if self.random.random() < chance}

    def table(self, depth: int) -> Object:
        return {key: self.value(depth) for key in KEYS if self.random.random() < 0.5}

    def value(self, depth: int) -> Any:
        if depth and self.random.random() < 0.55:
            return self.table(depth - 1)
        return self.random.choice([None, None, True, False, self.random.randrange(100), "", [None, {"a": None}]])

    def values(self, below: list[list[str]]) -> Object:
        """Values for a chart whose subcharts, level by level, may go by these names."""
        tags = self.some(0.6, t=self.random.random() < 0.6, u=self.value(0))
        own = self.table(2) | self.some(0.3, tags=tags, exports={"a": self.table(1)})
        subcharts = {name: self.values(below[1:]) for name in below[0] if self.random.random() < 0.5} if below else {}
        return own | self.some(0.5, **{"global": self.table(2)}) | subcharts

    def dependency(self, name: str, alias: str) -> Object:
        paths = [f"{alias or name}.on", "on", "a.on", "global.on", " on"]
        imports = ["a", {"child": self.random.choice(["a", "b.a"]), "parent": self.random.choice([".", "a", "b.b"])}]
        settings = self.some(0.4, condition=",".join(self.random.sample(paths, 2)), tags=["t", "u"])
        settings |= self.some(0.4, **{"import-values": self.random.sample(imports, self.random.randint(1, 2))})
        return {"name": name, "version": self.random.choice(["1.x"] * 9 + ["2.x"]), "alias": alias} | settings

    def member(self, folder: str, name: str, below: list[list[str]], dependencies: list[Object]) -> Files:
        declared = self.some(0.85, dependencies=[item for item in dependencies if self.random.random() < 0.8])
        return {
            f"{folder}/Chart.yaml": json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0"} | declared),
            f"{folder}/values.yaml": json.dumps(self.values(below)),
            f"{folder}/templates/a.yaml": PRINT_VALUES,
        }

    def files(self) -> Files:
        levels = [["mid", "twin", "side"], ["leaf", "twig"]]
        top = [self.dependency("mid", ""), self.dependency("mid", "twin"), self.dependency("side", "")]
        middle = [self.dependency("leaf", self.random.choice(["", "twig"]))]
        return (
            self.member("chart", "app", levels, top)
            | self.member("chart/charts/mid", "mid", levels[1:], middle)
            | self.member("chart/charts/mid/charts/leaf", "leaf", [], [])
            | self.member("chart/charts/side", "side", [], [])
            | {"release.yaml": json.dumps(self.values(levels))}
        )


STEPS = [".a", ".b", "[0]", "[1]", "[2]", r"\.c"]
TEXTS = ["1", "-1", "+1", "01", "1.5", "x", "", "null", "True", "{a,1}", "{}", r"a\,b", '"q"', "[1]", '{"a":null}', "é"]
SLIPS = [*".,=[]{}\\ -", ""]


def assignments(random: Random) -> Files:
    def assignment() -> str:
        return random.choice("ab") + "".join(random.choices(STEPS, k=random.randint(0, 3))) + "=" + random.choice(TEXTS)

    text = ",".join(assignment() for _ in range(random.randint(1, 3)))
    if random.random() < 0.5:
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(SLIPS) + text[at + random.randint(0, 1) :]
    earlier = random.choice(["{}", "{}", "{a: {a: 1}}", "{a: [1, {a: 2}, [3]]}", "{a: null, b: x}"])
    files = {"release.yaml": earlier, random.choice(["set", *SET_FLAGS]): text + "\n"}
    return chart('values: {{ printf "%#v" .Values | quote }}\n') | files


PIECES = ["kind: Service", "kind: Secret", "kind: Zone", "a: |+\n  b\n", "# note", "metadata: {name: a}", "a: '---'"]
PIECES += ["metadata: {annotations: {helm.sh/hook: " + hook + "}}" for hook in ["test", "pre-install", "''", "other"]]
BREAKS = ["\n", "\n", "\n\n", "\r\n", " \n", "\n...\n", "\n---\n", "\n---\n", "\n--- # c\n", "\n---", "\n\n---\n---\n"]


def cut_documents(random: Random) -> Files:
    def text() -> str:
        return "".join(random.choice(BREAKS) + random.choice([*PIECES, ""]) for _ in range(random.randint(0, 5)))

    return chart(text()) | {"chart/templates/b.yaml": text(), "chart/crds/c.yaml": text()}
