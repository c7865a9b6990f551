#!/usr/bin/env python3
"""Runs seeded random cases through foresail and through the real helm and kustomize, and compares the bytes.

A case that differs is printed, and kept under --keep. The exit status is 1 if there is one.
"""

import argparse
import difflib
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random

import charts
import kustomizations
import templates
from programs import Files, ask, write

Suite = Callable[[Random, Path], list[Files]]

SUITES: dict[str, Suite] = {
    "builds": lambda random, _: [kustomizations.Builds(random).files()],
    "reading": lambda random, _: [kustomizations.reading(random)],
    "writing": lambda random, _: [kustomizations.writing(random)],
    "templates": lambda random, foresail: templates.cases(random, lambda files: ask(files, foresail).status == 0),
    "values": lambda random, _: [charts.Family(random).files()],
    "assignments": lambda random, _: [charts.assignments(random)],
    "documents": lambda random, _: [charts.cut_documents(random)],
}


def compare(files: Files, foresail: Path) -> tuple[bool, list[str]]:
    """Whether the real program accepted the files, and the lines of any difference."""
    expected, found = ask(files), ask(files, foresail)
    if expected.status != found.status:
        lines = [f"real ({expected.status}): {expected.message}", f"foresail ({found.status}): {found.message}"]
    else:
        diff = difflib.unified_diff(expected.output.split("\n"), found.output.split("\n"), lineterm="", n=2)
        lines = list(diff)[2:32]
    return expected.status == 0, lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--bin", type=Path, default=Path("target/release/foresail"))
    parser.add_argument("--seeds", type=int, default=20, help="how many to try in each suite")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("target/differential"))
    options = parser.parse_args()
    if set(options.suites) - set(SUITES):
        parser.error(f"a suite is one of: {', '.join(SUITES)}")
    foresail, status = options.bin.resolve(), 0
    for suite in options.suites or SUITES:
        count = accepted = differed = 0
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            for index, files in enumerate(SUITES[suite](Random(seed), foresail)):
                was_accepted, difference = compare(files, foresail)
                count, accepted, differed = count + 1, accepted + was_accepted, differed + bool(difference)
                if difference:
                    kept = options.keep / f"{suite}-{seed}-{index}"
                    write(files, kept)
                    print(f"== {kept}", *difference, sep="\n", flush=True)
        print(f"{suite}: {count} cases, {accepted} accepted by the real program, {differed} differ", flush=True)
        status |= differed > 0 or accepted == 0
    return status


if __name__ == "__main__":
    sys.exit(main())
