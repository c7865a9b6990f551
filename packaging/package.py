#!/usr/bin/env python3
"""Packs a built binary as a release's archive and as a wheel.

The wheel holds the binary as a script, so installing it puts `foresail` on the PATH, and no Python runs with it.
"""

import argparse
import base64
import hashlib
import tarfile
import tomllib
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
# A static binary runs with any C library.
PLATFORMS = {
    "x86_64-unknown-linux-musl": ["manylinux_2_17_x86_64", "musllinux_1_1_x86_64"],
    "aarch64-unknown-linux-musl": ["manylinux_2_17_aarch64", "musllinux_1_1_aarch64"],
    "aarch64-apple-darwin": ["macosx_11_0_arm64"],
}


def write_archive(binary: Path, target: str, folder: Path) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o755 if entry.name == "foresail" else 0o644
        return entry.replace(uid=0, gid=0, uname="", gname="", mode=mode, deep=False)

    with tarfile.open(folder / f"foresail-{target}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(binary, "foresail", filter=anonymous)
        archive.add(PROJECT / "LICENSE", "LICENSE", filter=anonymous)


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(binary: Path, target: str, folder: Path) -> None:
    shared = tomllib.loads((PROJECT / "Cargo.toml").read_text())["workspace"]["package"]
    summary = tomllib.loads((PROJECT / "crates/foresail/Cargo.toml").read_text())["package"]["description"]
    name = f"foresail-{shared['version']}"
    metadata = (
        f"Metadata-Version: 2.4\nName: foresail\nVersion: {shared['version']}\nSummary: {summary}\n"
        f"License-Expression: {shared['license']}\nLicense-File: LICENSE\nDescription-Content-Type: text/markdown\n\n"
    )
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in PLATFORMS[target])
    files = {
        f"{name}.data/scripts/foresail": binary.read_bytes(),
        f"{name}.dist-info/METADATA": metadata.encode() + (PROJECT / "README.md").read_bytes(),
        f"{name}.dist-info/WHEEL": f"Wheel-Version: 1.0\nGenerator: foresail\nRoot-Is-Purelib: false\n{tags}".encode(),
        f"{name}.dist-info/licenses/LICENSE": (PROJECT / "LICENSE").read_bytes(),
    }
    record = f"{name}.dist-info/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()
    with zipfile.ZipFile(folder / f"{name}-py3-none-{'.'.join(PLATFORMS[target])}.whl", "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if "/scripts/" in path else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("target", choices=PLATFORMS)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    write_archive(options.binary, options.target, options.folder)
    write_wheel(options.binary, options.target, options.folder)


if __name__ == "__main__":
    main()
