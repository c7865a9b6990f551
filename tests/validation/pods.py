"""Seeded pods for Pod Security and admission policies: one that every level allows, with a few changes."""

import copy
import random
import time
from typing import Any

from apiserver import PROJECT, Object, Server, documents

ADMISSION: list[Object] = documents((PROJECT / "fixtures/validation/admission.yaml").read_text())
NAMESPACES = [item["metadata"]["name"] for item in ADMISSION if item["kind"] == "Namespace"]
CONFINED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
PROFILES = [None, {"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "a"}]
# The values that a field may take, in the pod's context and in a container's. None leaves it out.
CONTEXT: dict[str, list[Any]] = {
    "runAsNonRoot": [None, True, False],
    "runAsUser": [0, 1000],
    "seccompProfile": PROFILES,
    "appArmorProfile": PROFILES,
    "seLinuxOptions": [{"type": "container_t"}, {"type": "container_engine_t"}, {"type": "spc_t"}, {"user": "a"}],
}
SYSCTLS = ["kernel.shm_rmid_forced", "kernel.msgmax", "net.ipv4.tcp_rmem", "net.ipv4.tcp_fin_timeout"]
SOURCES: list[Object] = [{"emptyDir": {}}, {"hostPath": {"path": "/a"}}, {"nfs": {"server": "a", "path": "/"}}, {}]
OF_POD: dict[str, list[Any]] = {
    **{f"securityContext.{name}": values for name, values in CONTEXT.items()},
    "securityContext.sysctls": [[{"name": name, "value": "1"}] for name in SYSCTLS],
    "hostNetwork": [True, False],
    "hostPID": [True, False],
    "hostIPC": [True],
    "hostUsers": [False],
    "nodeSelector": [{}, {"a": "b"}],
    "serviceAccountName": [None],
    "automountServiceAccountToken": [None, True],
    "tolerations": [[], [{"operator": "Exists"}], [{"key": "a", "operator": "Exists"}]],
    "volumes": [[{"name": "a", **source}] for source in SOURCES],
}
OF_CONTAINER: dict[str, list[Any]] = {
    **{f"securityContext.{name}": values for name, values in CONTEXT.items()},
    "securityContext.allowPrivilegeEscalation": [None, True],
    "securityContext.privileged": [False],
    "securityContext": [None, {"privileged": True}],
    "securityContext.capabilities.add": [["NET_BIND_SERVICE"], ["CHOWN"], ["NET_ADMIN"]],
    "securityContext.capabilities.drop": [None, ["all"], ["NET_RAW", "ALL"]],
    "image": ["images.example/a", "images.example/a:latest", "other.example/a:1"],
    "ports": [[{"containerPort": 80, **more}] for more in ({}, {"hostPort": 0}, {"hostPort": 80}, {"protocol": "UDP"})],
    "resources": [{"limits": {"memory": "2Gi"}}, {"requests": {"memory": "1024Mi"}}, {"requests": {"cpu": 1}}],
    "livenessProbe": [{"tcpSocket": {"port": 80, "host": "a"}}, {"httpGet": {"port": 80}}],
}


def change(holder: Object, table: dict[str, list[Any]], chance: random.Random) -> None:
    path = chance.choice(sorted(table))
    *above, name = path.split(".")
    for key in above:
        holder = holder.setdefault(key, {})
    holder[name] = copy.deepcopy(chance.choice(table[path]))
    if holder[name] is None:
        del holder[name]


def seeded_pod(chance: random.Random) -> Object:
    def container(name: str) -> Object:
        return {"name": name, "image": "images.example/a:1", "securityContext": copy.deepcopy(CONFINED)}

    spec: Object = {
        "serviceAccountName": "app",
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container("app")],
    }
    if chance.random() < 0.3:
        spec["initContainers"] = [container("setup") | {"restartPolicy": "Always"}]
    for _ in range(chance.randint(1, 3)):
        if chance.random() < 0.5:
            change(spec, OF_POD, chance)
        else:
            change(chance.choice(spec["containers"] + spec.get("initContainers", [])), OF_CONTAINER, chance)
    labels = {"tier": chance.choice(["web", "web", "db"])}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "labels": labels}, "spec": spec}


def in_namespace(pod: Object, namespace: str) -> Object:
    return pod | {"metadata": pod["metadata"] | {"namespace": namespace}}


def install_admission(server: Server) -> None:
    """Returns once every policy is in force, which the server takes a moment for."""
    accounts = [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}
        for namespace in NAMESPACES
        for name in ("app", "default")
    ]
    for item in ADMISSION + accounts:
        refusal = server.apply(item, dry_run=False).refusal
        assert refusal is None, refusal
    container = {"name": "app", "image": "a", "resources": {"limits": {"memory": "2Gi"}}}
    spec = {"hostNetwork": True, "securityContext": {"runAsUser": 0}, "containers": [container]}
    worst = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "labels": {"tier": "web"}}, "spec": spec}
    deadline = time.monotonic() + 60
    for namespace in NAMESPACES:
        # Until the server has seen a policy's parameters, it denies for want of them.
        while "failed to configure" in (
            server.apply(in_namespace(worst, namespace), dry_run=True).refusal or "failed to configure"
        ):
            assert time.monotonic() < deadline, f"nothing is refused in {namespace}"
            time.sleep(0.2)
