"""Random kustomizations."""

import json
from collections.abc import Callable
from random import Random
from typing import Any

from programs import Files
from yaml_text import Raw, awkward, damaged, documents

Object = dict[str, Any]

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


def reading(random: Random) -> Files:
    return one_resource(damaged(random))


def writing(random: Random) -> Files:
    content = json.dumps([awkward(random) for _ in range(50)], ensure_ascii=False)
    return one_resource("data: " + content.replace("\u2028", "\\L") + "\n")
