#!/usr/bin/env python3
"""Builds the corpus in a new folder, from the public repositories that corpus-sources.tsv names.

Needs git, helm and kustomize, whose answers fill the tables. Beside this script are the parts that are our own:
values that switch charts' features on, the releases that `flux build` reaches, and what real upgrades did.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
# It deploys from an OCI artifact of that folder.
SETTINGS = {"k8s-gitops": "sources:\n  OCIRepository/flux-system/cluster:\n    path: kubernetes\n"}
REMOTE_RESOURCE = re.compile(r"^\s*- +[\"']?(https?://|ssh://|git@|github\.com/)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    kind: str
    name: str
    repository: str
    commit: str
    path: str


@dataclass
class Builder:
    corpus: Path
    scratch: Path
    url: str
    sources: list[Source]

    def unpack(self, repository: str, commit: str, path: str, folder: Path) -> None:
        """Fetches one commit, and of its files only those under `path`."""
        clone = self.scratch / repository
        git = ["git", "-C", str(clone)]
        if not clone.exists():
            owner, name = repository.split("/")
            subprocess.run(["git", "init", "-q", "--bare", clone], check=True)
            subprocess.run([*git, "remote", "add", "origin", self.url.format(owner=owner, name=name)], check=True)
        subprocess.run([*git, "fetch", "-q", "--depth=1", "--filter=blob:none", "origin", commit], check=True)
        folder.mkdir(parents=True, exist_ok=True)
        tree = f"{commit}:{'' if path == '.' else path}"
        # A checkout asks for all the missing files at once, and heeds no `export-ignore`.
        subprocess.run([*git, f"--work-tree={folder}", "read-tree", "--reset", "-u", tree], check=True)
        (clone / "index").unlink()
        for link in [it for it in folder.rglob("*") if it.is_symlink()]:
            # It leads to a part of the repository that is not taken, as a chart's LICENSE often does.
            if not link.exists() or not link.resolve().is_relative_to(folder):
                link.unlink()

    def chart(self, source: Source, folder: Path, name: str, at: Source | None = None) -> None:
        """With its dependencies under charts/. Those in the repository of `at` are taken at its commit."""
        commit = at.commit if at and at.repository == source.repository else source.commit
        self.unpack(source.repository, commit, source.path, folder)
        for schema in folder.rglob("values.schema.json"):
            # helm would download what it refers to.
            if re.search(r'"\$ref"\s*:\s*"[^#]', schema.read_text()):
                schema.unlink()
        for file in (folder / "Chart.yaml", folder / "requirements.yaml"):
            metadata = yaml.safe_load(file.read_text()) if file.exists() else {}
            wanted = metadata.get("dependencies") or []
            kept = [it for it in wanted if self.dependency(name, it["name"], folder / "charts" / it["name"], at)]
            if kept != wanted:
                file.write_text(yaml.safe_dump(metadata | {"dependencies": kept}, sort_keys=False))

    def dependency(self, parent: str, name: str, folder: Path, at: Source | None) -> bool:
        exact = [it for it in self.sources if it.name == f"{parent}/{name}"]
        # A dependency's own row bears its publisher's prefix, as `bitnami-mariadb/common` does.
        prefixed = [it for it in self.sources if it.name.endswith(f"-{parent}/{name}")]
        for source in (exact or prefixed)[:1]:
            shutil.rmtree(folder, ignore_errors=True)
            self.chart(source, folder, name, at)
        return folder.exists()

    def add(self, source: Source) -> None:
        where = (source.repository, source.commit)
        match source.kind:
            case "chart" if "/" not in source.name:
                self.chart(source, self.corpus / "charts" / source.name, source.name)
            case "probe":
                self.unpack(*where, source.path, self.corpus / "charts" / source.name)
            case "kustomize":
                self.unpack(*where, source.path, self.corpus / "kustomize" / source.name)
            case "repo":
                self.unpack(*where, source.path, self.corpus / "repos" / source.name / source.path)
                if source.name in SETTINGS:
                    write(self.corpus / "repos" / source.name / "foresail.yaml", SETTINGS[source.name])
            case "earlier":
                name = source.name.split("@")[0]
                self.chart(source, self.scratch / source.name, name, at=source)
                (self.corpus / "earlier").mkdir(exist_ok=True)
                with tarfile.open(self.corpus / "earlier" / f"{source.name}.tgz", "w:gz") as archive:
                    archive.add(self.scratch / source.name, name)
            case "resources":
                for path in source.path.split(", "):
                    self.unpack(*where, path, self.scratch / source.name / path)
                found = (it for it in objects(self.scratch / source.name) if is_about(it, "gateway.networking.k8s.io"))
                write(self.corpus / "resources" / f"{source.name}.yaml", yaml.safe_dump_all(found))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def objects(folder: Path) -> Iterator[dict[str, Any]]:
    for file in sorted(folder.rglob("*.yaml")):
        try:
            documents = list(yaml.load_all(file.read_text(), yaml.CSafeLoader))
        except yaml.YAMLError:
            continue
        yield from (it for it in documents if isinstance(it, dict) and "kind" in it)


def is_about(item: dict[str, Any], group: str) -> bool:
    return item["kind"] == "CustomResourceDefinition" or str(item.get("apiVersion")).startswith(group)


def add_values(corpus: Path) -> None:
    """Ours, each chart's own for its CI, and those of the releases in the repositories."""
    for case in map(json.loads, (HERE / "values.jsonl").read_text().splitlines()):
        write(corpus / case["file"], yaml.safe_dump(case["values"]))
    for file in corpus.glob("charts/*/ci/*.yaml"):
        write(corpus / "cases" / file.parents[1].name / f"ci-{file.name}", file.read_text())
    for repository in corpus.glob("repos/*"):
        for release in (it for it in objects(repository) if it["kind"] == "HelmRelease"):
            spec = release.get("spec", {})
            chart = spec.get("chart", {}).get("spec", {}).get("chart") or spec.get("chartRef", {}).get("name")
            chart = "app-template" if "controllers" in spec.get("values", {}) else chart
            if chart and spec.get("values") and (corpus / "charts" / chart).is_dir():
                name = f"{repository.name}-{release['metadata']['name']}.yaml"
                write(corpus / "cases" / chart / name, yaml.safe_dump(spec["values"]))


def write_table(path: Path, header: list[str], rows: Iterable[list[str]]) -> None:
    path.write_text("".join("\t".join(row) + "\n" for row in [header, *rows]))


def add_tables(corpus: Path) -> None:
    def render(case: list[str]) -> tuple[bool, list[str]]:
        values = [] if case[1] == "-" else ["-f", case[1]]
        command = [
            "helm",
            "template",
            "rel",
            f"charts/{case[0]}",
            "--namespace",
            "ns",
            "--kube-version",
            "1.34.0",
            *values,
        ]
        first, second = (subprocess.run(command, cwd=corpus, capture_output=True, check=False) for _ in range(2))
        if first.returncode:
            return False, [*case, " ".join(first.stderr.decode(errors="replace").split())[:200]]
        return True, [*case, "yes" if first.stdout == second.stdout else "no"]

    def builds(folder: Path) -> bool:
        command = ["kustomize", "build", "--load-restrictor", "LoadRestrictionsNone", str(folder)]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    cases = [
        [chart.name, str(values)]
        for chart in sorted(corpus.glob("charts/*"))
        for values in ["-", *sorted(it.relative_to(corpus) for it in corpus.glob(f"cases/{chart.name}/*"))]
    ]
    # kustomize would download a remote resource, also for another folder that includes this one.
    trees = [it for it in sorted(corpus.glob("kustomize/*")) if not names_a_host(it)]
    folders = sorted(file.parent for tree in trees for file in tree.rglob("kustomization.yaml"))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(render, cases))
        built = [[str(it.relative_to(corpus))] for it, ok in zip(folders, pool.map(builds, folders), strict=True) if ok]
    write_table(corpus / "cases.tsv", ["chart", "values", "deterministic"], (row for ok, row in results if ok))
    write_table(corpus / "failing.tsv", ["chart", "values", "message"], (row for ok, row in results if not ok))
    write_table(corpus / "kustomizations.tsv", ["dir"], built)

    clusters = [line.split("\t") for line in (HERE / "repos.tsv").read_text().splitlines()]
    write_table(corpus / "repos.tsv", clusters[0], (row for row in clusters if (corpus / "repos" / row[0]).is_dir()))
    upgrades = (HERE / "upgrades.jsonl").read_text().splitlines(keepends=True)
    write(
        corpus / "upgrades.jsonl",
        "".join(it for it in upgrades if (corpus / "earlier" / json.loads(it)["from"]).exists()),
    )


def names_a_host(tree: Path) -> bool:
    return any(REMOTE_RESOURCE.search(file.read_text()) for file in tree.rglob("kustomization.yaml"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--url", default="https://github.com/{owner}/{name}", help="where a repository is, for a mirror"
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="only what comes from the repositories that match")
    options = parser.parse_args()
    rows = csv.DictReader((HERE / "corpus-sources.tsv").read_text().splitlines(), delimiter="\t")
    sources = [Source(**row) for row in rows if re.search(options.only, row["repository"])]
    if options.folder.exists():
        sys.exit(f"{options.folder} exists")
    # The folder appears only once it is complete.
    options.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder.parent.resolve()) as scratch:
        builder = Builder(Path(scratch, "corpus"), Path(scratch, "sources"), options.url, sources)
        builder.corpus.mkdir()
        for source in sources:
            builder.add(source)
        add_values(builder.corpus)
        add_tables(builder.corpus)
        builder.corpus.rename(options.folder)


if __name__ == "__main__":
    main()
