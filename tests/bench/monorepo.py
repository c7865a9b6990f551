#!/usr/bin/env python3
"""Writes a Flux mono-repo of real charts, as a git repository whose last commit changes one release.

One cluster, `clusters/prod`, holds a Kustomization for each team of ten releases. Every release has
its own name and values: some from a generated ConfigMap, some substituted. No chart renders anything random.
The charts come from the folder that FORESAIL_CORPUS names.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

CLUSTER = "prod"
CHANGED = 0  # the release that the last commit changes

# Chart: (path of its pod annotations, the values that a user would set).
CHARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "podinfo": ("podAnnotations", {"ingress": {"enabled": True}, "hpa": {"enabled": True}}),
    "app-template": (
        "defaultPodOptions.annotations",
        {
            "controllers": {
                "main": {"containers": {"app": {"image": {"repository": "example.com/app", "tag": "1.2.3"}}}}
            },
            "service": {"main": {"controller": "main", "ports": {"http": {"port": 8080}}}},
            "persistence": {"data": {"accessMode": "ReadWriteOnce", "size": "1Gi"}},
        },
    ),
    "ingress-nginx": ("controller.podAnnotations", {"controller": {"metrics": {"enabled": True}}}),
    "external-dns": ("podAnnotations", {"policy": "sync", "domainFilters": ["example.com"]}),
    "cert-manager": ("podAnnotations", {"replicaCount": 2}),
    "kube-state-metrics": ("podAnnotations", {"replicas": 2}),
    "bitnami-redis": ("master.podAnnotations", {"auth": {"enabled": False}, "metrics": {"enabled": True}}),
    "fluent-bit": ("podAnnotations", {"logLevel": "warn"}),
    "grafana": ("podAnnotations", {"admin": {"existingSecret": "grafana-admin"}, "persistence": {"enabled": True}}),
    "traefik": ("deployment.podAnnotations", {"deployment": {"replicas": 2}}),
}


def corpus_chart(name: str) -> Path:
    corpus = os.environ.get("FORESAIL_CORPUS") or sys.exit("name the corpus with FORESAIL_CORPUS")
    return Path(corpus).resolve() / "charts" / name


def nest(path: str, value: Any) -> dict[str, Any]:
    key, _, rest = path.partition(".")
    return {key: nest(rest, value) if rest else value}


def release(index: int) -> tuple[str, str, str]:
    """The namespace, name and corpus chart of one release."""
    chart = list(CHARTS)[index % len(CHARTS)]
    return f"team-{index // len(CHARTS):03}", f"{chart}-{index:04}", chart


def own_values(index: int, cluster: str, rollout: int) -> dict[str, Any]:
    _, name, chart = release(index)
    return nest(CHARTS[chart][0], {"example.com/id": f"{cluster}-{name}", "example.com/rollout": f"r{rollout}"})


def write(file: Path, *documents: Any) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(yaml.safe_dump_all(documents, sort_keys=False))


def resource(api: str, kind: str, name: str, **body: Any) -> dict[str, Any]:
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": "flux-system"}, **body}


def flux_kustomization(name: str, path: str, **more: Any) -> dict[str, Any]:
    source = {"kind": "GitRepository", "name": "flux-system"}
    spec = {"interval": "10m", "path": path, "prune": True, "sourceRef": source, **more}
    return resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec)


def kustomization(**fields: Any) -> dict[str, Any]:
    return {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", **fields}


def write_release(root: Path, index: int, remote: bool, rollout: int) -> None:
    team, name, chart = release(index)
    if remote:
        meta = yaml.safe_load((corpus_chart(chart) / "Chart.yaml").read_text())
        source = {"kind": "HelmRepository", "name": "charts", "namespace": "flux-system"}
        chart_spec = {"chart": meta["name"], "version": meta["version"], "sourceRef": source}
    else:
        source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
        chart_spec = {"chart": f"./charts/{chart}", "sourceRef": source}
    spec = {
        "interval": "30m",
        "chart": {"spec": chart_spec},
        "valuesFrom": [{"kind": "ConfigMap", "name": f"{name}-values"}],
        "values": own_values(index, "${cluster_name}", rollout),
    }
    folder = root / "apps" / team / name
    header = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease"}
    write(folder / "release.yaml", {**header, "metadata": {"name": name, "namespace": team}, "spec": spec})
    write(folder / "values.yaml", CHARTS[chart][1])
    generator = {"name": f"{name}-values", "namespace": team, "files": ["values.yaml"]}
    write(folder / "kustomization.yaml", kustomization(resources=["release.yaml"], configMapGenerator=[generator]))


def write_cluster(root: Path, count: int, charts_url: str | None) -> None:
    cluster = root / "clusters" / CLUSTER
    git = {"interval": "1m", "url": "https://git.example.com/fleet.git", "ref": {"branch": "main"}}
    write(
        cluster / "flux-system/gotk-sync.yaml",
        resource("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", spec=git),
        flux_kustomization("flux-system", f"./clusters/{CLUSTER}"),
    )
    write(cluster / "settings.yaml", resource("v1", "ConfigMap", "settings", data={"cluster_name": CLUSTER}))
    if charts_url:
        spec = {"interval": "1h", "url": charts_url}
        write(cluster / "charts.yaml", resource("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", spec=spec))
    reference = {
        "kind": "ConfigMap",
        "version": "v1",
        "fieldSpecs": [{"path": "spec/valuesFrom/name", "kind": "HelmRelease"}],
    }
    write(root / "apps/references.yaml", {"nameReference": [reference]})
    teams: dict[str, list[str]] = {}
    for team, name, _ in map(release, range(count)):
        teams.setdefault(team, []).append(name)
    for team, names in teams.items():
        variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
        write(cluster / f"{team}.yaml", flux_kustomization(team, f"./apps/{team}", postBuild=variables))
        write(
            root / "apps" / team / "kustomization.yaml",
            kustomization(resources=names, configurations=["../references.yaml"]),
        )


def commit(root: Path, message: str) -> None:
    who = {"NAME": "Example", "EMAIL": "dev@example.com", "DATE": "2025-01-01T00:00:00Z"}
    env = {
        **os.environ,
        **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()},
    }
    for arguments in (["add", "-A", "-f"], ["commit", "-qm", message]):
        subprocess.run(["git", "-C", root, *arguments], check=True, env=env)


def package_charts(folder: Path, url: str) -> None:
    for chart in CHARTS:
        subprocess.run(["helm", "package", corpus_chart(chart), "-d", folder], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["helm", "repo", "index", folder, "--url", url], check=True)


def make(root: Path, count: int, charts_url: str | None = None) -> None:
    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    if charts_url:
        package_charts(root.with_name(root.name + "-charts"), charts_url)
    else:
        for chart in CHARTS:
            shutil.copytree(corpus_chart(chart), root / "charts" / chart)
    write_cluster(root, count, charts_url)
    for index in range(count):
        write_release(root, index, bool(charts_url), rollout=1)
    commit(root, "Add the fleet")
    write_release(root, CHANGED, bool(charts_url), rollout=2)
    commit(root, f"Roll out {release(CHANGED)[1]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dest", type=Path, help="a folder that doesn't exist yet")
    parser.add_argument("--releases", type=int, default=100)
    parser.add_argument("--charts-url", help="use a HelmRepository at this URL; serve DEST-charts there (needs helm)")
    options = parser.parse_args()
    if options.dest.exists():
        parser.error(f"{options.dest} exists")
    make(options.dest.resolve(), options.releases, options.charts_url)
