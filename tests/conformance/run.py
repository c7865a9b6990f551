#!/usr/bin/env python3
"""Compares foresail with the real helm and kustomize, which come from PATH, on a corpus of public charts and trees.

The corpus is a folder with charts under charts/, and a table with a header line and tabs for each suite:

  charts     cases.tsv            chart, values, deterministic   helm renders it; `-` is no values file
  failing    failing.tsv          chart, values                  helm refuses it
  kustomize  kustomizations.tsv   dir                            kustomize builds it
  repos      repos.tsv            name, entry, releases          repos/<name> resolves offline to these releases

Paths are relative to the corpus. The exit status is 1 if a case fails, or if there is none.
"""

import argparse
import csv
import datetime
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from manifests import Difference, differences, documents

Command = list[str | Path]

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "foresail-conformance"
TIMEOUT_SECONDS = 60


class MismatchError(Exception):
    pass


@dataclass(frozen=True)
class Case:
    suite: str
    row: dict[str, str]
    foresail: Path
    corpus: Path

    def __str__(self) -> str:
        return " ".join([self.suite, *list(self.row.values())[:2]])


def run(command: Command) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)


def succeed(command: Command) -> str:
    result = run(command)
    if result.returncode:
        raise MismatchError(f"{Path(command[0]).name} exited {result.returncode}: {result.stderr.strip()[:300]}")
    return result.stdout


def remembered(command: Command, attempt: int = 0) -> str:
    """A real program's output, kept for the day: some charts print the date."""
    key = hashlib.sha256(repr((command, attempt)).encode()).hexdigest()
    file = CACHE / str(datetime.datetime.now(datetime.UTC).date()) / key
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(succeed(command))
        partial.rename(file)
    return file.read_text()


def template_arguments(case: Case) -> Command:
    values: Command = [] if case.row["values"] == "-" else ["-f", case.corpus / case.row["values"]]
    release = ["--namespace", "ns", "--kube-version", "1.34.0", "--include-crds"]
    return ["template", "rel", case.corpus / "charts" / case.row["chart"], *release, *values]


def attempts(wrong: list[Difference], case: Case) -> int:
    """How often to ask helm again. Some orders of `keys` are rare, so a mere reordering gets many tries."""
    expected = sorted("".join(repr(difference.expected) for difference in wrong))
    found = sorted("".join(repr(difference.found) for difference in wrong))
    return 80 if expected == found else 2 if case.row["deterministic"] == "yes" else 8


def check_chart(case: Case) -> None:
    """Equal to helm, but for the places where helm differs from itself (random values, the time)."""
    helm: Command = ["helm", *template_arguments(case)]
    theirs, ours = remembered(helm), succeed([case.foresail, *template_arguments(case)])
    if theirs == ours:
        return
    expected = documents(theirs)
    wrong, attempt = list(differences(expected, documents(ours))), 0
    while wrong and attempt < attempts(wrong, case):
        attempt += 1
        # A remembered answer would hide that the clock moves.
        again = succeed(helm) if attempt == 1 else remembered(helm, attempt)
        varying = {difference.place: type(difference.found) for difference in differences(expected, documents(again))}
        wrong = [difference for difference in wrong if varying.get(difference.place) is not type(difference.found)]
    if wrong:
        raise MismatchError(wrong[0])


def check_failing(case: Case) -> None:
    result = run([case.foresail, *template_arguments(case)])
    if result.returncode != 1 or not result.stderr.strip():
        raise MismatchError(f"expected exit status 1 and a message, got {result.returncode}")


def check_kustomization(case: Case) -> None:
    folder = case.corpus / case.row["dir"]
    theirs = remembered(["kustomize", "build", "--load-restrictor", "LoadRestrictionsNone", folder])
    ours = succeed([case.foresail, "kustomize", folder])
    if theirs != ours:
        raise MismatchError(next(differences(documents(theirs), documents(ours)), "the same objects in other bytes"))


def check_repository(case: Case) -> None:
    root = case.corpus / "repos" / case.row["name"]
    built = succeed([case.foresail, "build", root / case.row["entry"], "--repo", root, "--offline", "--format", "json"])
    found = {f"{release['namespace']}/{release['name']}" for release in json.loads(built)["releases"]}
    if missed := sorted(set(case.row["releases"].split()) - found):
        raise MismatchError(f"missed {len(missed)} releases: {' '.join(missed[:5])}")


SUITES: dict[str, tuple[str, Callable[[Case], None]]] = {
    "charts": ("cases.tsv", check_chart),
    "failing": ("failing.tsv", check_failing),
    "kustomize": ("kustomizations.tsv", check_kustomization),
    "repos": ("repos.tsv", check_repository),
}


def fault(case: Case) -> str | None:
    try:
        SUITES[case.suite][1](case)
    except MismatchError as mismatch:
        return str(mismatch)
    except Exception as error:  # Output that can't be read fails the case, not the run.
        return f"{type(error).__name__}: {error}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    parser.add_argument("--bin", type=Path, default=Path("target/release/foresail"))
    parser.add_argument("--corpus", type=Path, default=os.environ.get("FORESAIL_CORPUS"), help="or FORESAIL_CORPUS")
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    options = parser.parse_args()
    if set(options.suites) - set(SUITES):
        parser.error(f"a suite is one of: {', '.join(SUITES)}")
    if options.corpus is None:
        parser.error("name the corpus with --corpus or FORESAIL_CORPUS")
    foresail, corpus = options.bin.resolve(), options.corpus.resolve()
    for program in (foresail, "helm", "kustomize"):
        if not shutil.which(program):
            parser.error(f"{program} not found")
    cases: list[Case] = []
    for suite in options.suites or SUITES:
        table = corpus / SUITES[suite][0]
        if not table.exists():
            parser.error(f"{table} not found")
        rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
        cases += [case for row in rows if options.only in str(case := Case(suite, row, foresail, corpus))]
    failed = 0
    with ProcessPoolExecutor() as pool:
        for case, found in zip(cases, pool.map(fault, cases), strict=True):
            if found:
                failed += 1
                print(f"FAIL {case}: {' '.join(found.split())}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
