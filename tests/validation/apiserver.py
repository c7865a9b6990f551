"""A small client for the API server of tests/support/with-cluster."""

import http.client
import json
import os
import ssl
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path
from typing import Any, NamedTuple

import yaml

Object = dict[str, Any]
PROJECT = Path(__file__).resolve().parents[2]
RIG = PROJECT / "tests/support/with-cluster"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "foresail-tools"
# The servers that conda-forge has, by minor version.
RELEASES = {30: "1.30.3", 31: "1.31.4", 32: "1.32.3", 33: "1.33.4", 34: "1.34.3"}


class Loader(yaml.CSafeLoader):
    """Reads timestamps and a bare `=` as text, as Kubernetes does."""


for _tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def documents(text: str) -> list[Any]:
    return [document for document in yaml.load_all(text, Loader) if document is not None]


def with_server(minor: int) -> dict[str, str]:
    """An environment in which the rig starts this version of Kubernetes, which is installed if need be."""
    prefix = CACHE / f"kubernetes-{RELEASES[minor]}"
    # The newest comes with the other reference programs.
    if minor != max(RELEASES) and not prefix.exists():
        install = ["micromamba", "create", "-y", "-q", "--no-deps", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run([*install, f"kubernetes-server={RELEASES[minor]}"], check=True, stdout=sys.stderr)
    return os.environ | {"IN_CLUSTER": "1", "PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def enter_cluster(minor: int) -> None:
    """Starts the calling script again under the rig, unless it is there already."""
    if "IN_CLUSTER" not in os.environ:
        os.execve(RIG, [str(RIG), sys.executable, *sys.argv], with_server(minor))


class Reply(NamedTuple):
    status: int
    body: Object

    @property
    def refusal(self) -> str | None:
        return self.body.get("message", "") if self.status >= 300 else None


class Server:
    def __init__(self) -> None:
        config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
        cluster = config["clusters"][0]["cluster"]
        address = urllib.parse.urlsplit(cluster["server"])
        context = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self.connection = http.client.HTTPSConnection(address.netloc, context=context, timeout=120)
        self.token = config["users"][0]["user"]["token"]
        self.served: dict[str, dict[str, Object]] = {}

    def request(self, method: str, path: str, body: Any = None) -> Reply:
        headers = {"Authorization": f"Bearer {self.token}"}
        if method == "PATCH":
            headers["Content-Type"] = "application/apply-patch+yaml"
        self.connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = self.connection.getresponse()
        text = reply.read()
        return Reply(reply.status, json.loads(text) if text.startswith(b"{") else {})

    def resource(self, item: Object) -> Object | None:
        """What discovery says of the object's kind."""
        version = item["apiVersion"]
        if item["kind"] not in self.served.get(version, {}):
            listed = self.request("GET", root(version)).body.get("resources", [])
            self.served[version] = {each["kind"]: each for each in listed if "/" not in each["name"]}
        return self.served[version].get(item["kind"])

    def apply(self, item: Object, *, dry_run: bool) -> Reply:
        """A server-side apply, as Helm 4 sends it."""
        resource = self.resource(item)
        assert resource, f"{item['apiVersion']} {item['kind']} is not served"
        metadata = item["metadata"]
        scope = f"/namespaces/{metadata.get('namespace') or 'default'}" if resource["namespaced"] else ""
        path = f"{root(item['apiVersion'])}{scope}/{resource['name']}/{urllib.parse.quote(metadata['name'], safe='')}"
        query = "?fieldManager=helm&force=true&fieldValidation=Strict" + ("&dryRun=All" if dry_run else "")
        return self.request("PATCH", path + query, item)

    def install(self, definition: Object) -> bool:
        """Applies a CRD, and waits until its kind is served."""
        spec = definition["spec"]
        if self.apply(definition, dry_run=False).refusal is not None:
            return False
        version = next(each["name"] for each in spec["versions"] if each["served"])
        self.await_kind(f"{spec['group']}/{version}", spec["names"]["kind"])
        return True

    def await_kind(self, api_version: str, kind: str) -> None:
        deadline = time.monotonic() + 60
        while not self.resource({"apiVersion": api_version, "kind": kind}):
            assert time.monotonic() < deadline, f"{api_version} {kind} is still not served"
            time.sleep(0.1)


def root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
