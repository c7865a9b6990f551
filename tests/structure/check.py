#!/usr/bin/env python3
"""Checks two rules of docs/architecture.md that the compiler doesn't.

No files of a crate import each other in a circle, and Flux's fields are read in foresail-flux alone.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from modules import Crate, without_tests

CRATES = Path(__file__).resolve().parents[2] / "crates"

# These know nothing of Flux. Fields with the same names are kustomize's, Helm's or Kubernetes' own there.
BELOW_FLUX = {"tree", "compat", "yaml", "template", "helm", "kustomize", "kube", "validate"}
# These also read Kubernetes' own objects, which have a `spec` too.
READ_OTHER_SPECS = {"apply", "diff"}
# Flux's fields of one word are common words. These of two are in kustomization.yaml and in Kubernetes as well.
SHARED_NAMES = {"apiVersion", "buildMetadata", "matchExpressions", "matchLabels", "newName", "newTag"}

FIELD_READ = re.compile(r'(?:[\w)\]]\[|\.(?:get|get_mut|entry|remove)\()"(\w+)"')


def circles(crate: Path) -> Iterator[str]:
    graph = Crate(crate / "src").dependencies()
    while True:
        try:
            TopologicalSorter({file: sorted(used) for file, used in graph.items()}).prepare()
        except CycleError as error:
            ring: list[Path] = error.args[1][::-1]
            names = " → ".join(str(file.relative_to(crate / "src")) for file in ring)
            yield f"{crate.name}: these import each other in a circle: {names}"
            graph[ring[0]].discard(ring[1])
        else:
            return


def flux_fields() -> set[str]:
    lines = (CRATES / "foresail-validate/src/custom/flux.tsv").read_text().splitlines()
    table = "".join(line for line in lines if not line.startswith("notification."))
    return set(re.findall(r'"([a-z]+[A-Z]\w*)":\{', table)) - SHARED_NAMES - {"additionalProperties"}


def field_reads(crate: Path, fields: set[str]) -> Iterator[str]:
    name = crate.name.removeprefix("foresail-")
    if name == "flux" or name in BELOW_FLUX:
        return
    forbidden = fields if name in READ_OTHER_SPECS else fields | {"spec"}
    for file in sorted((crate / "src").rglob("*.rs")):
        lines = [] if file.stem == "tests" else without_tests(file.read_text()).splitlines()
        for number, line in enumerate(lines, 1):
            for field in sorted(forbidden.intersection(FIELD_READ.findall(line))):
                place = f"{file.relative_to(crate.parent)}:{number}"
                yield f"{place}: `{field}` is Flux's; read it through a view of foresail-flux"


def main(crates: Path) -> int:
    fields = flux_fields()
    faults = [fault for crate in sorted(crates.iterdir()) for fault in (*circles(crate), *field_reads(crate, fields))]
    print("\n".join(faults) or f"No circle, and none of Flux's {len(fields)} fields is read outside foresail-flux")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else CRATES))
