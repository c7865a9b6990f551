"""Reading and comparing streams of Kubernetes manifests."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

Place = tuple[str | int, ...]


class Loader(yaml.CSafeLoader):
    """Reads timestamps and a bare `=` as text, as Kubernetes does."""


for _tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


class Difference(NamedTuple):
    place: Place
    expected: Any
    found: Any

    def __str__(self) -> str:
        expected, found = self.expected, self.found
        if isinstance(expected, list) and isinstance(found, list):
            expected, found = f"{len(expected)} items", f"{len(found)} items"
        return f"at {'.'.join(map(str, self.place)) or 'the top'}: expected {expected!r:.160}, got {found!r:.160}"


def documents(text: str) -> list[Any]:
    return [document for document in yaml.load_all(text, Loader) if document is not None]


def differences(expected: Any, found: Any, place: Place = ()) -> Iterator[Difference]:
    """Each outermost place where two values differ."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in expected | found:
            yield from differences(expected.get(key, "<absent>"), found.get(key, "<absent>"), (*place, key))
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, (left, right) in enumerate(zip(expected, found, strict=True)):
            yield from differences(left, right, (*place, index))
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield Difference(place, expected, found)
