#!/usr/bin/env python3
"""Records what each version of the API server says, in fixtures/vectors, for the tests of foresail-validate.

refusals.jsonl has every slip in every field of fixtures/validation/objects.yaml, admission.jsonl has seeded pods in
the namespaces of fixtures/validation/admission.yaml, and defaults.jsonl has the objects as the newest server stores
them. A verdict has a letter for each version, from the oldest: R for refused, A for accepted, ? for neither.
"""

import argparse
import copy
import json
import random
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from apiserver import PROJECT, RELEASES, RIG, Object, Server, with_server
from pods import NAMESPACES, in_namespace, install_admission, seeded_pod
from slips import CLUSTER_S_OWN, OBJECTS, Place, at, other_values, places

PODS = 300


def edits(item: Object, place: Place) -> Iterator[tuple[str, Object]]:
    """Each is `delete`, `repeat` or the JSON of another value, with the object that it makes."""
    value = at(item, place)
    others = [other for other in other_values(value) if not str(other).endswith((".5", "-renamed", "B"))]
    if isinstance(value, dict | list):
        others += [None, type(value)()]
    elif isinstance(place[-1], int) or item["kind"] == "Cart":
        others += [None]
    repeats = ["repeat"] if isinstance(place[-1], int) else []
    for edit in ["delete", *repeats, *map(json.dumps, others)]:
        changed = copy.deepcopy(item)
        parent = at(changed, place[:-1])
        if edit == "delete":
            del parent[place[-1]]
        elif edit == "repeat":
            parent.append(value)
        else:
            parent[place[-1]] = json.loads(edit)
        yield edit, changed


def ask_server() -> Object:
    server = Server()

    def verdict(item: Object) -> str:
        reply = server.apply(item, dry_run=True)
        if reply.refusal is None:
            return "A"
        is_own = CLUSTER_S_OWN.search(reply.refusal) or (reply.status == 403 and "namespace" not in item["metadata"])
        return "?" if is_own else "R"

    refusals = []
    stored = []
    for number, item in enumerate(OBJECTS):
        stored.append(server.apply(item, dry_run=True).body)
        for place in places(item):
            verdicts = {edit: verdict(changed) for edit, changed in edits(item, place)}
            refusals.append({"object": number, "at": place, "verdicts": verdicts})
        if item["kind"] == "CustomResourceDefinition":
            server.install(item)
    install_admission(server)
    chance = random.Random(1)
    pods = [seeded_pod(chance) for _ in range(PODS)]
    admission = [
        {"pod": pod, "verdicts": {name: verdict(in_namespace(pod, name)) for name in NAMESPACES}} for pod in pods
    ]
    return {"refusals": refusals, "admission": admission, "stored": stored}


def write(name: str, lines: list[Any]) -> None:
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (PROJECT / "fixtures/vectors" / name).write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ask-server", action="store_true", help=argparse.SUPPRESS)
    if parser.parse_args().ask_server:
        json.dump(ask_server(), sys.stdout)
        return
    command = [str(RIG), sys.executable, __file__, "--ask-server"]
    answers = [json.loads(subprocess.check_output(command, env=with_server(minor))) for minor in RELEASES]
    for name in ("refusals", "admission"):
        lines = []
        for same in zip(*(answer[name] for answer in answers), strict=True):
            verdicts = {key: "".join(each["verdicts"][key] for each in same) for key in same[0]["verdicts"]}
            lines.append(same[0] | {"verdicts": verdicts})
        write(f"{name}.jsonl", lines)
    unwritten = ("metadata", "status")
    write("defaults.jsonl", [{k: v for k, v in item.items() if k not in unwritten} for item in answers[-1]["stored"]])


if __name__ == "__main__":
    main()
