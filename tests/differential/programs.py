"""Running foresail and the real programs on a case.

A case is a set of files. One with a folder `chart/` is for `helm template`, with the values in `release.yaml` and the
arguments in `set`, `set-string`, `set-literal` and `set-json`. Any other is for `kustomize build`.
"""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

Files = dict[str, str]

SET_FLAGS = ["set", "set-string", "set-literal", "set-json"]


@dataclass(frozen=True)
class Answer:
    """Status 1 is a refusal; any other but 0 is a crash."""

    status: int
    output: str
    message: str


def write(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())


def command(files: Files, foresail: Path | None) -> list[str | Path]:
    if "chart/Chart.yaml" not in files:
        real: list[str | Path] = ["kustomize", "build", "--load-restrictor", "LoadRestrictionsNone", "."]
        return [foresail, "kustomize", "."] if foresail else real
    release = ["rel", "./chart", "--namespace", "ns", "--kube-version", "1.34.0", "--include-crds"]
    values = ["-f", "release.yaml"] if "release.yaml" in files else []
    assignments = [f"--{flag}={files[flag].removesuffix(chr(10))}" for flag in SET_FLAGS if flag in files]
    return [foresail or "helm", "template", *release, *values, *assignments]


def ask(files: Files, foresail: Path | None = None) -> Answer:
    """The answer of this `foresail` binary, or without one, of the real program."""
    with tempfile.TemporaryDirectory() as folder:
        write(files, Path(folder))
        result = subprocess.run(command(files, foresail), cwd=folder, capture_output=True, timeout=60, check=False)
    output = "" if result.returncode else result.stdout.decode(errors="replace")
    return Answer(result.returncode, output, result.stderr.decode(errors="replace").strip()[-400:])
