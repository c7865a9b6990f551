#!/usr/bin/env python3
"""Times foresail beside its peers on one made mono-repo, in turns, after checking that it gives helm's resources.

Races: build, diff, chart, scale, jobs, check. Each prints its ratio and target; the exit status is 1 if one is missed.
A run starts with an empty cache, or if it is called warm, with the one that `check` left on the base commit.
helm, kustomize, flux and flux-local come from PATH, and the charts from FORESAIL_CORPUS.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import monorepo
import yaml
from manifests import differences, documents

ENTRY = "clusters/prod"
KUBE = ["--kube-version", "1.34.0"]
FLUX_LOCAL = ["--no-skip-crds", "--no-skip-secrets"]
LARGE_CHARTS = ["kube-prometheus-stack", "argo-cd", "kyverno"]

Command = list[Any]
Result = tuple[str, float, float]  # what was compared, the ratio, the least that it should be


class Warm(list[Any]):
    """A command that starts with a copy of a cache."""

    cache: Path


def measure(command: Command, cwd: Path) -> tuple[float, float]:
    """Seconds and peak megabytes of one run."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as errors:
        if isinstance(command, Warm):
            shutil.copytree(command.cache, cache, dirs_exist_ok=True)
        env = {**os.environ, "XDG_CACHE_HOME": cache}
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        # Releases of one chart share its cluster-wide objects, which `check` rightly calls a fault.
        if os.waitstatus_to_exitcode(status) not in ((0, 1) if command[1] == "check" else (0,)):
            errors.seek(0)
            sys.exit(f"{command[0]} failed: {errors.read().decode()[-300:]}")
    return seconds, usage.ru_maxrss / 1024


def output(command: Command, cwd: Path) -> str:
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


class Race:
    def __init__(self, binary: str, folder: Path, releases: int, runs: int) -> None:
        self.binary, self.folder, self.releases, self.runs = binary, folder, releases, runs

    def repo(self, releases: int) -> Path:
        root = self.folder / str(releases)
        if not root.exists():
            monorepo.make(root, releases)
        return root

    def times(self, cwd: Path, **commands: Command) -> list[float]:
        rounds = [[measure(command, cwd)[0] for command in commands.values()] for _ in range(self.runs)]
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        print(
            "  " + ", ".join(f"{name} {seconds:.3f} s" for name, seconds in zip(commands, medians, strict=True)),
            flush=True,
        )
        return medians

    def helm_arguments(self, index: int) -> list[str]:
        """helm is handed finished values, so its time holds no walk and no kustomize."""
        team, name, chart = monorepo.release(index)
        own = self.folder / f"{name}.yaml"
        own.write_text(yaml.safe_dump(monorepo.own_values(index, "prod", 2 if index == monorepo.CHANGED else 1)))
        values = ["-f", f"apps/{team}/{name}/values.yaml", "-f", str(own)]
        return ["template", name, f"charts/{chart}", "-n", team, *KUBE, "--include-crds", "--skip-tests", *values]

    def foresail_build(self, *flags: Any) -> Command:
        return [self.binary, "build", ENTRY, *KUBE, *flags]

    def foresail_diff(self) -> Command:
        return [self.binary, "diff", ENTRY, *KUBE, "--base", "HEAD~1", "--head", "HEAD"]

    def foresail_check(self) -> Command:
        return [self.binary, "check", ENTRY, *KUBE]

    def base(self, root: Path) -> Path:
        base = root.with_name(f"{root.name}-base")
        if not base.exists():
            output(["git", "worktree", "add", "-q", "--detach", base, "HEAD~1"], root)
        return base

    def warm_diff(self, root: Path) -> Command:
        command = Warm(self.foresail_diff())
        command.cache = root.with_name(f"{root.name}-cache")
        env = {**os.environ, "XDG_CACHE_HOME": str(command.cache)}
        subprocess.run(self.foresail_check(), cwd=self.base(root), env=env, capture_output=True, check=False)
        return command

    def check_equal(self, root: Path) -> None:
        """Every release is rendered, and one of each chart has helm's workloads."""
        built = {
            release["name"]: release
            for release in json.loads(output(self.foresail_build("--format", "json"), root))["releases"]
        }
        if sum(release["status"] == "rendered" for release in built.values()) != self.releases:
            sys.exit("foresail didn't render every release")
        for index in range(min(self.releases, len(monorepo.CHARTS))):
            arguments = self.helm_arguments(index)
            ours = {(r["kind"], r["metadata"]["name"]): r for r in built[arguments[1]]["resources"]}
            for theirs in documents(output(["helm", *arguments], root)):
                key = theirs["kind"], theirs["metadata"]["name"]
                for difference in differences(theirs.get("spec"), ours[key].get("spec") if key in ours else "<absent>"):
                    sys.exit(f"{arguments[1]} {key} {difference}")

    def build(self) -> Iterator[Result]:
        root, jobs = self.repo(self.releases), self.folder / "helm-jobs"
        self.check_equal(root)
        jobs.write_text("".join(" ".join(self.helm_arguments(index)) + "\n" for index in range(self.releases)))
        parallel = ["xargs", "-a", jobs, "-P", os.cpu_count()]
        ours, flux_local, helm, start_up = self.times(
            root,
            foresail=self.foresail_build(),
            flux_local=["flux-local", "build", "all", "--enable-helm", *FLUX_LOCAL, ENTRY],
            helm=[*parallel, "-L1", "helm"],
            helm_start_up=[*parallel, "-I{}", "helm", "version"],
        )
        yield "build against flux-local", flux_local / ours, 100
        yield "build against helm on all cores", helm / ours, 50
        yield "build against helm less its start-up", (helm - start_up) / ours, 18

    def diff(self) -> Iterator[Result]:
        root = self.repo(self.releases)
        if monorepo.release(monorepo.CHANGED)[1] not in output(self.foresail_diff(), root):
            sys.exit("foresail's diff doesn't name the changed release")
        paths = ["--path", ENTRY, "--path-orig", self.base(root) / ENTRY]
        ours, warm, theirs = self.times(
            root,
            foresail=self.foresail_diff(),
            warm=self.warm_diff(root),
            flux_local=["flux-local", "diff", "hr", "-A", *paths, *FLUX_LOCAL],
        )
        yield "one-release diff against flux-local", theirs / ours, 200
        yield "the same, warm", theirs / warm, 400

    def chart(self) -> Iterator[Result]:
        for name in LARGE_CHARTS:
            arguments = ["template", "rel", name, *KUBE]
            ours, helm = self.times(
                monorepo.corpus_chart(name).parent, foresail=[self.binary, *arguments], helm=["helm", *arguments]
            )
            yield f"{name} against helm", helm / ours, 6

    def scale(self) -> Iterator[Result]:
        (small,) = self.times(self.repo(self.releases), build=self.foresail_build())
        root = self.repo(self.releases * 10)
        large, diff, warm = self.times(
            root, build_ten_times=self.foresail_build(), diff_ten_times=self.foresail_diff(), warm=self.warm_diff(root)
        )
        yield "releases a second at ten times the size", 10 * small / large, 0.9
        yield "500 MB against peak memory there", 500 / measure(self.foresail_build(), root)[1], 1
        yield "one-release diff against a full build there", large / diff, 10
        yield "the same, warm", large / warm, 25

    def check(self) -> Iterator[Result]:
        build, check = self.times(self.repo(self.releases), build=self.foresail_build(), check=self.foresail_check())
        yield "build against check", build / check, 0.5

    def jobs(self) -> Iterator[Result]:
        one, two = self.times(
            self.repo(self.releases), one=self.foresail_build("--jobs", 1), two=self.foresail_build("--jobs", 2)
        )
        yield "two threads against one", one / two, 1.7


def main() -> int:
    races = ["build", "diff", "chart", "scale", "jobs", "check"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("races", nargs="*", metavar="RACE")
    parser.add_argument("--bin", default="target/release/foresail")
    parser.add_argument("--releases", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    binary = shutil.which(options.bin)
    if not binary or set(options.races) - set(races):
        parser.error(f"needs the program {options.bin}, and races out of: {', '.join(races)}")
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        race = Race(os.path.abspath(binary), Path(folder), options.releases, options.runs)
        for name in options.races or races:
            for what, ratio, target in getattr(race, name)():
                print(line := f"{what}: {ratio:.2f}× (target {target}×)", flush=True)
                if ratio < target:
                    missed.append(line)
    print("missed: " + "; ".join(missed) if missed else "every target met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
